package chart

import (
	"fmt"
	"html"
	"math"
	"strings"
)

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format, args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	if text != "" {
		c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
	}
}

var styles = map[Mark]string{
	Cloud:  `stroke-width="4" opacity=".55"`,
	Dots:   `stroke-width="8"`,
	Line:   `stroke-width="2"`,
	Arrows: `opacity=".7"`,
}

// series draws with one path: a dot is a round-ended stroke of no length.
func (c *canvas) series(s Series, x, y *axis) {
	var path, errorBars canvas
	for i := range s.X {
		px, py := x.place(s.X[i]), y.place(s.Y[i])
		switch {
		case math.IsNaN(px + py):
		case s.Mark == Line && path.Len() > 0:
			path.printf("L%.1f %.1f", px, py)
		case s.Mark == Arrows && i%2 == 1:
			path.arrowTo(px, py, math.Atan2(py-y.place(s.Y[i-1]), px-x.place(s.X[i-1])))
		default:
			path.printf("M%.1f %.1fh0", px, py)
			if s.Errors != nil {
				errorBars.printf("M%.1f %.1fV%.1f", px, y.place(s.Y[i]-s.Errors[i]), y.place(s.Y[i]+s.Errors[i]))
			}
		}
	}
	c.printf(`<g fill="none" stroke="%s" stroke-linecap="round" stroke-linejoin="round">`, s.Colour)
	c.printf(`<path d="%s" %s/><path d="%s"/></g>`, path.String(), styles[s.Mark], errorBars.String())
}

func (c *canvas) arrowTo(x, y, angle float64) {
	const head, spread = 5, 0.4
	c.printf("L%.1f %.1f", x, y)
	for _, barb := range []float64{angle - spread, angle + spread} {
		c.printf("M%.1f %.1fl%.1f %.1f", x, y, -head*math.Cos(barb), -head*math.Sin(barb))
	}
}

// bars draws each a number of pixels to the right of its value.
func (c *canvas) bars(s Series, x, y *axis, offset float64) {
	for i := range s.X {
		left, top := x.place(s.X[i])+offset-barWidth/2.0, y.place(s.Y[i])
		c.printf(`<rect x="%.1f" y="%.1f" width="%d" height="%.1f" fill="%s"/>`, left, top, barWidth, y.place(0)-top, s.Colour)
	}
}
