package table

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"

	"github.com/disintegration/imaging"

	"brenier.example/brenier/sample"
)

// imageSource reads pixels, row by row, as red, green and blue from 0 to 1.
type imageSource struct {
	picture image.Image
	read    int
}

func openImage(in input) (source, error) {
	whole, err := in.seekable()
	if err != nil {
		return nil, err
	}
	config, _, err := image.DecodeConfig(io.NewSectionReader(whole, 0, whole.Size()))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	pixels := int64(config.Width) * int64(config.Height)
	if pixels > MaxPixels {
		return nil, fmt.Errorf("it has %d pixels, over the limit of %d; scale it down", pixels, MaxPixels)
	}
	if inflatesTooFar(whole.Size(), pixels) {
		return nil, fmt.Errorf("it claims %d pixels in %d bytes, over the limit of %d a byte; scale it down", pixels, whole.Size(), MaxInflation)
	}
	picture, err := imaging.Decode(whole, imaging.AutoOrientation(true))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	s := &imageSource{picture: picture}
	if !s.deep() {
		s.picture = imaging.Clone(picture)
	}
	return s, nil
}

func (s *imageSource) columns() []Column { return numericColumns(3) }

func (s *imageSource) deep() bool {
	model := s.picture.ColorModel()
	return model == color.RGBA64Model || model == color.NRGBA64Model || model == color.Gray16Model
}

func (s *imageSource) next(rows int) (Batch, error) {
	box := s.picture.Bounds()
	shallow, _ := s.picture.(*image.NRGBA)
	b := Batch{Values: sample.NewMatrix(min(rows, box.Dx()*box.Dy()-s.read), 3)}
	b.opacity = make([]float64, b.Values.Rows)
	for i := range b.Values.Rows {
		if at, row := s.read+i, b.Values.Row(i); shallow != nil {
			c := shallow.Pix[4*at : 4*at+4]
			row[0], row[1], row[2], b.opacity[i] = float64(c[0])/0xff, float64(c[1])/0xff, float64(c[2])/0xff, float64(c[3])/0xff
		} else {
			c := color.NRGBA64Model.Convert(s.picture.At(box.Min.X+at%box.Dx(), box.Min.Y+at/box.Dx())).(color.NRGBA64)
			row[0], row[1], row[2], b.opacity[i] = float64(c.R)/0xffff, float64(c.G)/0xffff, float64(c.B)/0xffff, float64(c.A)/0xffff
		}
	}
	s.read += b.Values.Rows
	return b, nil
}

// imageSink paints the new colours into an image of the input's size, depth and opacity.
type imageSink struct {
	w       io.Writer
	jpeg    bool
	picture image.Image
	samples []byte // the picture's red, green, blue and alpha, each one byte or two
	deep    bool
}

func newImageSink(w io.Writer, from *Reader, features []int, jpeg bool) (*imageSink, error) {
	in, ok := from.source.(*imageSource)
	if !ok || len(features) != 3 {
		return nil, errors.New("only the three colours of an image can be written as an image; write .csv or .npy")
	}
	box := image.Rectangle{Max: in.picture.Bounds().Size()}
	if in.deep() {
		picture := image.NewNRGBA64(box)
		return &imageSink{w, jpeg, picture, picture.Pix, true}, nil
	}
	picture := image.NewNRGBA(box)
	return &imageSink{w, jpeg, picture, picture.Pix, false}, nil
}

func (s *imageSink) write(b *Batch, rows []int, points sample.Matrix) error {
	for k, i := range rows {
		colour := points.Row(k)
		for channel, v := range [4]float64{colour[0], colour[1], colour[2], b.opacity[i]} {
			if at, v := 4*(b.First+i)+channel, min(max(v, 0), 1); s.deep {
				level := uint16(math.Round(v * 0xffff))
				s.samples[2*at], s.samples[2*at+1] = byte(level>>8), byte(level)
			} else {
				s.samples[at] = byte(math.Round(v * 0xff))
			}
		}
	}
	return nil
}

func (s *imageSink) finish() error {
	if picture, ok := s.picture.(*image.NRGBA); ok && picture.Opaque() {
		s.picture = (*image.RGBA)(picture) // the same pixels, in the type that the encoders are fast for
	}
	if s.jpeg {
		return jpeg.Encode(s.w, s.picture, &jpeg.Options{Quality: 95})
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(s.w, s.picture)
}
