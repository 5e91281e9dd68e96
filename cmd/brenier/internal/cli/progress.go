package cli

import (
	"context"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"brenier.example/brenier"
)

// fitWithProgress shows a bar for each stage if standard error is a terminal.
func fitWithProgress(ctx context.Context, source, target brenier.Sample, options brenier.Options) (*brenier.Model, error) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return brenier.Fit(ctx, source, target, options)
	}
	var out io.Writer = os.Stderr
	if _, rows, _ := term.GetSize(int(os.Stderr.Fd())); rows == 0 { // mpb would find no room on a terminal that has no size
		out = struct{ io.Writer }{os.Stderr}
	}
	display := mpb.New(mpb.WithOutput(out), mpb.WithWidth(40), mpb.WithAutoRefresh())
	var bar *mpb.Bar
	var current string
	endStage := func() {
		if bar != nil {
			bar.Abort(true)
		}
	}
	options.Progress = func(stage string, done, total int) {
		if stage != current {
			endStage()
			current = stage
			bar = display.AddBar(0,
				mpb.PrependDecorators(decor.Name(stage+" ")),
				mpb.AppendDecorators(decor.CountersNoUnit("%d/%d  "), decor.Elapsed(decor.ET_STYLE_GO)))
		}
		bar.SetTotal(int64(total), false)
		bar.SetCurrent(int64(done))
	}
	defer display.Wait()
	defer endStage()
	return brenier.Fit(ctx, source, target, options)
}
