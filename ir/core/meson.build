ir_sources += files('target.c') + runtime_cpu_source
