// Package chart draws small plots as SVG that can stand alone or be set inline in a page. All text is escaped.
package chart

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// Colours that stay distinct under the common kinds of colour blindness (Okabe and Ito).
const (
	Blue   = "#0072b2"
	Orange = "#e69f00"
	Green  = "#009e73"
	Purple = "#cc79a7"
	Grey   = "#777777"
)

// Mark is how a series is drawn.
type Mark int

// The marks.
const (
	Cloud  Mark = iota // small, faint dots
	Dots               // large dots, with error bars if there are errors
	Line               // joined in order
	Arrows             // from each even point to the next
)

// Series is a set of points drawn alike. One without a name is left out of the legend.
type Series struct {
	Name, Colour string
	Mark         Mark
	X, Y, Errors []float64
}

// Plot is one pair of axes. Points that a logarithmic axis cannot show are left out.
type Plot struct {
	Title, XLabel, YLabel string
	LogX, LogY            bool
	// EqualScales draws one unit the same length on both axes, unless that would flatten the picture.
	EqualScales bool
	// Width and Height are in pixels; zero means 380 by 270.
	Width, Height float64
	Series        []Series
}

// SVG draws the plot.
func (p Plot) SVG() string {
	const left, right, top, bottom = 62, 16, 48, 42
	if p.Width == 0 {
		p.Width, p.Height = 380, 270
	}
	x, y := newAxis(p.LogX, left, p.Width-right), newAxis(p.LogY, p.Height-bottom, top)
	for _, s := range p.Series {
		for i := range s.X {
			x.include(s.X[i])
			y.include(s.Y[i])
			if s.Errors != nil {
				y.include(s.Y[i] - s.Errors[i])
				y.include(s.Y[i] + s.Errors[i])
			}
		}
	}
	x.pad()
	if y.pad(); p.EqualScales {
		equalise(x, y)
	}
	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" font-family="system-ui,sans-serif" font-size="12" fill="#222">`, p.Width, p.Height)
	c.printf(`<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`, html.EscapeString(p.Title))
	c.text(8, 17, `font-weight="600" font-size="13"`, shorten(p.Title, p.Width))
	for _, t := range x.ticks() {
		c.printf(`<path d="M%.1f %dV%.1f" stroke="#e8e8e8"/>`, x.place(t.value), top, p.Height-bottom)
		c.text(x.place(t.value), p.Height-bottom+15, `text-anchor="middle" fill="#555"`, t.label)
	}
	for _, t := range y.ticks() {
		c.printf(`<path d="M%d %.1fH%.1f" stroke="#e8e8e8"/>`, left, y.place(t.value), p.Width-right)
		c.text(left-5, y.place(t.value)+4, `text-anchor="end" fill="#555"`, t.label)
	}
	c.text((left+p.Width-right)/2, p.Height-8, `text-anchor="middle"`, shorten(p.XLabel, p.Width))
	c.text(-(top+p.Height-bottom)/2, 13, `text-anchor="middle" transform="rotate(-90)"`, shorten(p.YLabel, p.Height))
	legend := 14.0
	for _, s := range p.Series {
		if c.series(s, x, y); s.Name != "" {
			c.printf(`<circle cx="%g" cy="33" r="4" fill="%s"/>`, legend, s.Colour)
			c.text(legend+8, 37, "", s.Name)
			legend += 24 + 6.5*float64(len([]rune(s.Name)))
		}
	}
	return c.String() + "</svg>"
}

func shorten(text string, pixels float64) string {
	if runes, most := []rune(text), int(pixels/7); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format, args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

// series draws with one path: a dot is a round-ended stroke of no length.
func (c *canvas) series(s Series, x, y *axis) {
	var path, bars canvas
	for i := range s.X {
		px, py := x.place(s.X[i]), y.place(s.Y[i])
		switch {
		case math.IsNaN(px + py):
		case s.Mark == Line && path.Len() > 0:
			path.printf("L%.1f %.1f", px, py)
		case s.Mark == Arrows && i%2 == 1:
			const head, spread = 5, 0.4
			angle := math.Atan2(py-y.place(s.Y[i-1]), px-x.place(s.X[i-1]))
			path.printf("L%.1f %.1fm%.1f %.1fL%.1f %.1fl%.1f %.1f", px, py, -head*math.Cos(angle-spread), -head*math.Sin(angle-spread),
				px, py, -head*math.Cos(angle+spread), -head*math.Sin(angle+spread))
		default:
			if path.printf("M%.1f %.1fh0", px, py); s.Errors != nil {
				bars.printf("M%.1f %.1fV%.1f", px, y.place(s.Y[i]-s.Errors[i]), y.place(s.Y[i]+s.Errors[i]))
			}
		}
	}
	style := map[Mark]string{Cloud: `stroke-width="4" opacity=".55"`, Dots: `stroke-width="8"`, Line: `stroke-width="2"`, Arrows: `opacity=".7"`}[s.Mark]
	c.printf(`<g fill="none" stroke="%s" stroke-linecap="round" stroke-linejoin="round"><path d="%s" %s/><path d="%s"/></g>`, s.Colour, path.String(), style, bars.String())
}
