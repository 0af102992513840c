version: "2"

run:
  # Each checkout has a cache of its own.
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point down the layers of docs/internals/architecture.md. Each rule lists what a layer may use of the module.
    depguard:
      rules:
        host:
          list-mode: lax
          files: ["**/internal/host/**", "**/internal/telemetry/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/internal/host/, arrowdev/internal/telemetry]
        arena:
          list-mode: lax
          files: ["**/arena/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/arena, arrowdev/internal/host/memory]
        backends:
          list-mode: lax
          files: ["**/backends/**", "!**/listtags/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/backends, arrowdev/internal/host/]
        columnar:
          list-mode: lax
          files: ["**/internal/columnar/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/internal/host/, arrowdev/internal/columnar/]
        wire:
          list-mode: lax
          files: ["**/internal/wire/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/arena, arrowdev/internal/host/, arrowdev/internal/telemetry, arrowdev/internal/columnar/]
        devices:
          list-mode: lax
          files: ["**/internal/device/**", "**/internal/array/**", "**/internal/transfer/**", "**/internal/stream/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/backends, arrowdev/internal/host/, arrowdev/internal/telemetry, arrowdev/internal/columnar/, arrowdev/internal/device, arrowdev/internal/array, arrowdev/internal/transfer]
        interop:
          list-mode: lax
          files: ["**/internal/interop/**", "**/internal/producercheck/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/backends, arrowdev/internal/host/, arrowdev/internal/telemetry, arrowdev/internal/columnar/, arrowdev/internal/device, arrowdev/internal/array, arrowdev/internal/transfer, arrowdev/internal/stream, arrowdev/internal/interop/]
        channel:
          list-mode: lax
          files: ["**/internal/channel/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/arena, arrowdev/backends, arrowdev/internal/host/, arrowdev/internal/telemetry, arrowdev/internal/columnar/, arrowdev/internal/wire, arrowdev/internal/device, arrowdev/internal/array, arrowdev/internal/transfer, arrowdev/internal/stream, arrowdev/internal/interop/]
        share:
          list-mode: lax
          files: ["**/internal/share/**", "!$test"]
          deny: [{pkg: arrowdev/, desc: it is not in a lower layer}]
          allow: [arrowdev/abi, arrowdev/arena, arrowdev/internal/host/, arrowdev/internal/columnar/, arrowdev/internal/wire, arrowdev/internal/device, arrowdev/internal/array, arrowdev/internal/transfer, arrowdev/internal/channel]
    misspell:
      # As in ARROWDEV_CANCELLED.
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
