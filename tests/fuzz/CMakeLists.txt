# The libFuzzer targets.
