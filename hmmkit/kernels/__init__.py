"""Every compiled function. Kernels check nothing and allocate nothing: their callers do both."""
