version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        unsafe-stays-in-page:
          files: ["!**/store/internal/page/*.go", "!**/store/server/syscall_linux.go"]
          deny:
            - pkg: unsafe
              desc: only store/internal/page may use unsafe, but for taking the address of a socket's buffer
    errcheck:
      exclude-functions: # a bufio.Writer keeps its first error for Flush
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
