filecheck_tests += files('inputs.pgir', 'outputs.pgir', 'usage.pgir', 'weights.pgir')
