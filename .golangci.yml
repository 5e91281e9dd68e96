version: "2"
linters:
  enable: [errorlint, gocritic, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 140
    misspell:
      ignore-rules: [centre, centres, centred, colour, colours, neighbour, neighbours, labelled]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      dot-import-whitelist: [brenier.example/brenier/internal/testkit]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
