// Command brenier chooses an optimal transport map by cross-validation, and applies it.
package main

import (
	"os"

	"brenier.example/brenier/cmd/brenier/internal/cli"
)

func main() { os.Exit(cli.Main()) }
