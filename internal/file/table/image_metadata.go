package table

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
)

// appearance is what a picture's file says, besides its pixels, about how it looks.
type appearance struct {
	// orientation is Exif's, from 1 to 8, or zero.
	orientation int
	// profile is an ICC profile, or nil. colourChunks are a PNG's other statements about colour, whole.
	profile, colourChunks []byte
}

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	exifPrefix   = "Exif\x00\x00"
	iccPrefix    = "ICC_PROFILE\x00"

	jpegExif, jpegICC, jpegScan = 0xe1, 0xe2, 0xda
	mostProfileBytes            = 8 << 20
)

func readAppearance(file []byte) (a appearance) {
	if chunks, isPNG := bytes.CutPrefix(file, []byte(pngSignature)); isPNG {
		a.readPNG(chunks)
	} else {
		a.readJPEG(file[2:])
	}
	const spaceAt = 16
	if len(a.profile) < spaceAt+4 || string(a.profile[spaceAt:spaceAt+4]) != "RGB " { // grey and CMYK pictures come out as RGB
		a.profile = nil
	}
	return a
}

// readPNG walks chunks, each of which is a length, a type, its data and a checksum.
func (a *appearance) readPNG(rest []byte) {
	const frame = 12
	for len(rest) >= frame && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-frame) {
		chunk := rest[:frame+int(binary.BigEndian.Uint32(rest))]
		data := chunk[8 : len(chunk)-4]
		switch string(chunk[4:8]) {
		case "eXIf":
			a.orientation = exifOrientation(bytes.TrimPrefix(data, []byte(exifPrefix)))
		case "iCCP":
			_, compressed, _ := bytes.Cut(data, []byte{0, 0}) // after its name, and the method
			if inflated, err := zlib.NewReader(bytes.NewReader(compressed)); err == nil {
				a.profile, _ = io.ReadAll(io.LimitReader(inflated, mostProfileBytes))
			}
		case "gAMA", "cHRM", "sRGB", "cICP":
			a.colourChunks = append(a.colourChunks, chunk...)
		}
		rest = rest[len(chunk):]
	}
}

// readJPEG walks segments, each of which is a marker, a length that counts itself, and its data.
func (a *appearance) readJPEG(rest []byte) {
	for len(rest) >= 4 && rest[0] == 0xff && rest[1] != jpegScan {
		if rest[1] == 0xff { // padding
			rest = rest[1:]
			continue
		}
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			return
		}
		data := rest[4:end]
		if exif, found := bytes.CutPrefix(data, []byte(exifPrefix)); found && rest[1] == jpegExif {
			a.orientation = exifOrientation(exif)
		}
		if piece, found := bytes.CutPrefix(data, []byte(iccPrefix)); found && rest[1] == jpegICC && len(piece) > 2 {
			a.profile = append(a.profile, piece[2:]...) // after its number, and their count
		}
		rest = rest[end:]
	}
}

// exifOrientation looks through the first directory of a TIFF structure.
func exifOrientation(tiff []byte) int {
	const headerBytes, entryBytes, orientationTag, valueAt = 8, 12, 0x112, 8
	if len(tiff) < headerBytes {
		return 0
	}
	order := binary.ByteOrder(binary.LittleEndian)
	if tiff[0] == 'M' {
		order = binary.BigEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return 0
	}
	entries := tiff[start+2:]
	for count := order.Uint16(tiff[start:]); count > 0 && len(entries) >= entryBytes; count-- {
		if order.Uint16(entries) == orientationTag {
			return int(order.Uint16(entries[valueAt:]))
		}
		entries = entries[entryBytes:]
	}
	return 0
}

// turnsOnItsSide reports whether the stored rows are shown as columns.
func (a appearance) turnsOnItsSide() bool { return a.orientation >= 5 && a.orientation <= 8 }

// stored returns where the pixel that is shown at (x, y) lies in a stored picture of the given size.
func (a appearance) stored(x, y, width, height int) (int, int) {
	if a.turnsOnItsSide() {
		x, y = y, x
	}
	switch a.orientation {
	case 2, 8:
		x = width - 1 - x
	case 3, 7:
		x, y = width-1-x, height-1-y
	case 4, 6:
		y = height - 1 - y
	}
	return x, y
}

// intoPNG adds the statements about colour to an encoded picture, after its first chunk.
func (a appearance) intoPNG(file []byte) []byte {
	const firstChunkEnds = len(pngSignature) + 25
	chunks := a.colourChunks
	if a.profile != nil {
		chunk := bytes.NewBufferString("iCCPprofile\x00\x00")
		deflated := zlib.NewWriter(chunk)
		_, _ = deflated.Write(a.profile) // a buffer takes everything
		_ = deflated.Close()
		length := binary.BigEndian.AppendUint32(nil, uint32(chunk.Len()-len("iCCP")))
		checksum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(chunk.Bytes()))
		chunks = slices.Concat(length, chunk.Bytes(), checksum, chunks)
	}
	return slices.Insert(file, firstChunkEnds, chunks...)
}

// intoJPEG adds the profile to an encoded picture, in as many segments as it needs.
func (a appearance) intoJPEG(file []byte) []byte {
	const pieceBytes = 65_000
	var segments []byte
	pieces := slices.Collect(slices.Chunk(a.profile, pieceBytes))
	for k, piece := range pieces {
		data := slices.Concat([]byte(iccPrefix), []byte{byte(k + 1), byte(len(pieces))}, piece)
		segments = append(segments, 0xff, jpegICC)
		segments = binary.BigEndian.AppendUint16(segments, uint16(2+len(data)))
		segments = append(segments, data...)
	}
	return slices.Insert(file, 2, segments...)
}
