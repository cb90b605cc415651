version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
  settings:
    staticcheck:
      # Errors are sentences for operators, so they may start with a name and end with a full stop.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
