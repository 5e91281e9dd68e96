// Package chart draws small plots as SVG that can stand alone or be set inline in a page. All text is escaped.
package chart

import (
	"html"
	"math"
)

// Colours that stay distinct under the common kinds of colour blindness (Okabe and Ito).
const (
	Blue      = "#0072b2"
	Orange    = "#e69f00"
	Green     = "#009e73"
	Purple    = "#cc79a7"
	Vermilion = "#d55e00"
	Sky       = "#56b4e9"
	Black     = "#222222"
	Grey      = "#777777"
)

// Mark is how a series is drawn.
type Mark int

// The marks.
const (
	Cloud  Mark = iota // small, faint dots
	Dots               // large dots, with error bars if there are errors
	Line               // joined in order
	Arrows             // from each even point to the next
	Bars               // from zero up; the bars of several series stand side by side
	Unseen             // only widens the axes, so that plots can share them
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

// The layout, in pixels.
const (
	letterWidth = 7 // generous for digits at the font's size
	lineHeight  = 16
	edge        = 8
	titleBase   = 17
	barWidth    = 5

	defaultWidth, defaultHeight = 380, 270
)

func widthOf(text string) float64 { return letterWidth * float64(len([]rune(text))) }

// SVG draws the plot.
func (p Plot) SVG() string {
	if p.Width == 0 {
		p.Width, p.Height = defaultWidth, defaultHeight
	}
	var c canvas
	const font = `font-family="system-ui,sans-serif" font-size="12" fill="#222"`
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" %s>`, p.Width, p.Height, font)
	c.printf(`<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`, html.EscapeString(p.Title))
	c.text(edge, titleBase, `font-weight="600" font-size="13"`, shorten(p.Title, p.Width-4*edge))

	legendBase := p.drawLegend(&c)
	x, y := p.axes(legendBase + edge + 3)
	for _, t := range x.ticks() {
		c.printf(`<path d="M%.1f %.1fV%.1f" stroke="#e8e8e8"/>`, x.place(t.value), y.end, y.start)
		if half := widthOf(t.label) / 2; x.place(t.value)+half <= p.Width {
			c.text(x.place(t.value), y.start+lineHeight, `text-anchor="middle" fill="#555"`, t.label)
		}
	}
	for _, t := range y.ticks() {
		c.printf(`<path d="M%.1f %.1fH%.1f" stroke="#e8e8e8"/>`, x.start, y.place(t.value), x.end)
		c.text(x.start-5, y.place(t.value)+4, `text-anchor="end" fill="#555"`, t.label)
	}
	c.text((x.start+x.end)/2, p.Height-edge, `text-anchor="middle"`, shorten(p.XLabel, x.end-x.start))
	c.text(-(y.start+y.end)/2, 13, `text-anchor="middle" transform="rotate(-90)"`, shorten(p.YLabel, p.Height-2*edge))

	barSeries := 0
	for _, s := range p.Series {
		if s.Mark == Bars {
			barSeries++
		}
	}
	offset := -float64(barSeries-1) * barWidth / 2
	for _, s := range p.Series {
		switch s.Mark {
		case Unseen:
		case Bars:
			c.bars(s, x, y, offset)
			offset += barWidth
		default:
			c.series(s, x, y)
		}
	}
	return c.String() + "</svg>"
}

// drawLegend wraps it as needed, and returns the base of its last line.
func (p Plot) drawLegend(c *canvas) (base float64) {
	const dot, gap, longest = 14, 14, 150
	base = titleBase
	left := math.Inf(1) // so that the first name starts a line
	for _, s := range p.Series {
		if s.Name == "" {
			continue
		}
		name := shorten(s.Name, longest)
		if left+dot+widthOf(name) > p.Width {
			base, left = base+lineHeight+2, edge
		}
		c.printf(`<circle cx="%g" cy="%g" r="4" fill="%s"/>`, left+dot/3, base-4, s.Colour)
		c.text(left+dot, base, "", name)
		left += dot + widthOf(name) + gap
	}
	return base
}

// axes fits both axes to the series, with a left margin that holds the vertical axis's title and its widest tick.
func (p Plot) axes(top float64) (x, y *axis) {
	const right, bottom, besideTicks = 16, 42, 28
	left := float64(besideTicks)
	// Equal scales make the ticks depend on the margin, so it grows until they fit.
	for {
		x = newAxis(p.LogX, left, p.Width-right)
		y = newAxis(p.LogY, p.Height-bottom, top)
		x.horizontal = true
		for _, s := range p.Series {
			s.widen(x, y)
		}
		x.pad()
		y.pad()
		if p.EqualScales {
			equalise(x, y)
		}
		needed := besideTicks + widest(y.ticks())
		if needed <= left {
			return x, y
		}
		left = needed
	}
}

func (s Series) widen(x, y *axis) {
	for i := range s.X {
		x.include(s.X[i])
		y.include(s.Y[i])
		if s.Mark == Bars {
			y.include(0)
		}
		if s.Errors != nil {
			y.include(s.Y[i] - s.Errors[i])
			y.include(s.Y[i] + s.Errors[i])
		}
	}
}

func shorten(text string, pixels float64) string {
	runes := []rune(text)
	most := max(2, int(pixels/letterWidth))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
