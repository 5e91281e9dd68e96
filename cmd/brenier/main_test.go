package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "brenier.example/brenier/internal/testkit"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"brenier": main}) }

// Each script starts with x.csv and y.csv: a label naming one of five donors, and columns a and b, which y.csv has in another order.
// The target is exactly the source moved by (10, −5), so the Gaussian map is that shift.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		var x, y strings.Builder
		x.WriteString("label,a,b\n")
		y.WriteString("b,label,a\n")
		points := Normal(Rand(1), 120, 2)
		for i := range points.Rows {
			a, b := points.Row(i)[0], points.Row(i)[1]
			fmt.Fprintf(&x, "donor%d,%v,%v\n", i%5, a, b)
			fmt.Fprintf(&y, "%v,donor%d,%v\n", b-5, i%5, a+10)
		}
		Must(0, os.WriteFile(env.WorkDir+"/x.csv", []byte(x.String()), 0o600))
		return os.WriteFile(env.WorkDir+"/y.csv", []byte(y.String()), 0o600)
	}})
}
