version: "2"
run:
  build-tags: [long]
linters:
  enable: [bodyclose, depguard, errorlint, exhaustive, ginkgolinter, misspell, nolintlint, unconvert, unparam]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onceproof/onceproof/scenarios/matchers
    # The import graph of docs/architecture.md.
    depguard:
      rules:
        faults:
          files: ["**/faults/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/onceproof/onceproof/internal]
          deny: [{pkg: github.com/onceproof/onceproof, desc: faults is the bottom layer}]
        fakeprovider:
          files: ["**/fakeprovider/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/onceproof/onceproof/internal, github.com/onceproof/onceproof/faults]
          deny: [{pkg: github.com/onceproof/onceproof, desc: the provider knows only faults}]
        clientkit:
          files: ["**/clientkit/**/*.go", "**/clientkit/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/onceproof/onceproof/clientkit, github.com/gofrs/flock]
        harness:
          files: ["**/scenarios/**/*.go", "**/scenarios/*.go", "!**/scenarios/clients/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/onceproof/onceproof/clientkit, desc: only the built-in clients use the kit}]
        reports:
          files: ["**/reports/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/onceproof/onceproof/scenarios/history]
          deny: [{pkg: github.com/onceproof/onceproof/scenarios, desc: reports need only the history}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
