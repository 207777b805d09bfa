# The compiler asks the processor the same questions as a compiled model does.
runtime_cpu_source = files('cpu.c')
