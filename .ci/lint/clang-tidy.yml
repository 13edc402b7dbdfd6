# Left out: DrHook fixes the order of parameters, and glibc lacks the Annex K functions that the other check asks for.
Checks: >
  bugprone-*, clang-analyzer-*, performance-*,
  -bugprone-easily-swappable-parameters, -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
CheckOptions:
  bugprone-reserved-identifier.AllowedIdentifiers: _GNU_SOURCE;_POSIX_C_SOURCE
WarningsAsErrors: '*'
HeaderFilterRegex: probe-c/include|probe-cli/mpi
ExtraArgs: [-Iprobe-c/include, -Wall, -Wextra]
