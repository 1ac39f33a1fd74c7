package output

import (
	"io"
	"path"
	"strings"
)

// Decompress returns the text of a file whose bytes r gives. As in Hadoop, the
// extension of name chooses the codec; with any other, the result is r itself.
func Decompress(name string, r io.Reader) (io.Reader, error) {
	for _, c := range codecs {
		if strings.EqualFold(c.extension, path.Ext(name)) {
			return c.newReader(r)
		}
	}
	return r, nil
}
