package table

import (
	"bytes"
	"encoding/binary"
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

// imageSource reads pixels, row by row as they are shown, as red, green and blue from 0 to 1.
type imageSource struct {
	picture image.Image
	appearance
	read int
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
	if pixels > maxPixels {
		return nil, fmt.Errorf("it has %d pixels, over the limit of %d; scale it down", pixels, maxPixels)
	}
	if inflatesTooFar(whole.Size(), pixels) {
		return nil, fmt.Errorf("it claims %d pixels in %d bytes, over the limit of %d a byte; scale it down", pixels, whole.Size(), maxInflation)
	}
	file, err := io.ReadAll(whole)
	if err != nil {
		return nil, err
	}
	picture, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errDamaged, err)
	}
	s := &imageSource{picture: picture, appearance: readAppearance(file)}
	if !s.deep() {
		s.picture = imaging.Clone(picture)
	}
	return s, nil
}

// size is the picture's as it is shown.
func (s *imageSource) size() image.Point {
	size := s.picture.Bounds().Size()
	if s.turnsOnItsSide() {
		size.X, size.Y = size.Y, size.X
	}
	return size
}

func (s *imageSource) columns() []Column { return numericColumns(3) }

func (s *imageSource) deep() bool {
	model := s.picture.ColorModel()
	return model == color.RGBA64Model || model == color.NRGBA64Model || model == color.Gray16Model
}

func (s *imageSource) next(rows int) (Batch, error) {
	box, shown := s.picture.Bounds(), s.size()
	shallow, _ := s.picture.(*image.NRGBA)
	b := Batch{Values: sample.NewMatrix(min(rows, shown.X*shown.Y-s.read), 3)}
	b.opacity = make([]float64, b.Values.Rows)
	for i := range b.Values.Rows {
		row := b.Values.Row(i)
		x, y := s.stored((s.read+i)%shown.X, (s.read+i)/shown.X, box.Dx(), box.Dy())
		if shallow != nil {
			c := shallow.Pix[y*shallow.Stride+4*x:][:4]
			row[0], row[1], row[2] = float64(c[0])/0xff, float64(c[1])/0xff, float64(c[2])/0xff
			b.opacity[i] = float64(c[3]) / 0xff
			continue
		}
		c := color.NRGBA64Model.Convert(s.picture.At(box.Min.X+x, box.Min.Y+y)).(color.NRGBA64)
		row[0], row[1], row[2] = float64(c.R)/0xffff, float64(c.G)/0xffff, float64(c.B)/0xffff
		b.opacity[i] = float64(c.A) / 0xffff
	}
	s.read += b.Values.Rows
	return b, nil
}

// imageSink paints the new colours into an image of the input's size, depth, opacity and colour profile.
type imageSink struct {
	w       io.Writer
	jpeg    bool
	picture image.Image
	samples []byte // the picture's red, green, blue and alpha, each one byte or two
	deep    bool
	appearance
}

func newImageSink(w io.Writer, from *Reader, features []int, jpeg bool) (*imageSink, error) {
	in, ok := from.source.(*imageSource)
	if !ok || len(features) != 3 {
		return nil, errors.New("only the three colours of an image can be written as an image; write .csv or .npy")
	}
	box := image.Rectangle{Max: in.size()}
	if in.deep() {
		picture := image.NewNRGBA64(box)
		return &imageSink{w, jpeg, picture, picture.Pix, true, in.appearance}, nil
	}
	picture := image.NewNRGBA(box)
	return &imageSink{w, jpeg, picture, picture.Pix, false, in.appearance}, nil
}

func (s *imageSink) write(b *Batch, rows []int, points sample.Matrix) error {
	for k, i := range rows {
		colour, opacity := points.Row(k), b.opacity[i]
		for channel, v := range [4]float64{colour[0], colour[1], colour[2], opacity} {
			v = min(max(v, 0), 1)
			switch {
			case !s.jpeg:
			case channel == 3: // a JPEG is opaque, so the picture is laid on white
				v = 1
			default:
				v = opacity*v + 1 - opacity
			}
			s.set(4*(b.First+i)+channel, v)
		}
	}
	return nil
}

func (s *imageSink) set(at int, v float64) {
	if s.deep {
		binary.BigEndian.PutUint16(s.samples[2*at:], uint16(math.Round(v*0xffff)))
	} else {
		s.samples[at] = byte(math.Round(v * 0xff))
	}
}

func (s *imageSink) finish() error {
	if picture, ok := s.picture.(*image.NRGBA); ok && picture.Opaque() {
		s.picture = (*image.RGBA)(picture) // the same pixels, in the type that the encoders are fast for
	}
	var encoded bytes.Buffer
	var err error
	withColours := s.intoPNG
	if s.jpeg {
		const quality = 95
		withColours = s.intoJPEG
		err = jpeg.Encode(&encoded, s.picture, &jpeg.Options{Quality: quality})
	} else {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, s.picture)
	}
	if err == nil {
		_, err = s.w.Write(withColours(encoded.Bytes()))
	}
	return err
}
