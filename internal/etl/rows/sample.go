package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	sampleLines = 1000
	sampleBytes = 4 << 20
)

// A Sample is a guess at a file's Format, from its first lines.
type Sample struct {
	Format Format
	// Values has, for each column, those that are not blank.
	Values [][]string
}

// Guess reads the beginning of a file.
func Guess(file File, encoding string) (*Sample, error) {
	in, err := openLines(file.Name, file, encoding)
	if err != nil {
		return nil, err
	}
	var head [][]byte
	for size := 0; len(head) < sampleLines && size < sampleBytes; {
		line, err := in.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; name the file's encoding with --encoding, such as windows-1252", in.number)
		}
		if !blank(line) {
			head, size = append(head, bytes.Clone(line)), size+len(line)
		}
	}
	if head == nil {
		return nil, errors.New("it is empty")
	}
	s := &Sample{Format: Format{Encoding: encoding}}
	if first := bytes.TrimSpace(head[0]); first[0] == '{' || string(first) == "[" || bytes.HasPrefix(first, []byte("[{")) {
		err = s.guessJSON(head)
	} else {
		s.guessTable(head)
	}
	if err != nil {
		return nil, err
	}
	return s, s.Format.Check()
}

func (s *Sample) guessJSON(head [][]byte) error {
	s.Format.Kind = JSON
	places := map[string]int{}
	for _, line := range head {
		if err := checkObject(line); err != nil {
			return err
		}
		for name, value := range members(line) {
			text := string(unquote(name))
			column, known := places[key(text)]
			if !known {
				column, places[key(text)] = len(places), len(places)
				s.addColumn(text)
			}
			s.addValue(column, unquote(value))
		}
	}
	return nil
}

func (s *Sample) guessTable(head [][]byte) {
	delimiter, records := ",", [][][]byte(nil)
	for _, d := range delimiters {
		if found := fullRows(head, d); len(found) > len(records) || len(found) > 0 && len(found) == len(records) && len(found[0]) > len(records[0]) {
			delimiter, records = d, found
		}
	}
	if len(records)*2 < len(head) && len(records) < 2 {
		records = nil // one column
		for _, line := range head {
			records = append(records, [][]byte{bytes.Trim(line, `"`)})
		}
	}
	names := records[0]
	for len(names) > 1 && blank(names[len(names)-1]) {
		names = names[:len(names)-1]
	}
	header := isHeader(names)
	s.Format.Kind, s.Format.Delimiter, s.Format.Header = CSV, delimiter, &header
	if header {
		records = records[1:]
	} else {
		names = make([][]byte, len(records[0]))
	}
	for column, name := range names {
		if blank(name) && header {
			continue // an index, which no header can name
		} else if !header {
			name = fmt.Append(nil, "column_", column+1)
		}
		s.addColumn(string(name))
		for _, record := range records {
			s.addValue(len(s.Values)-1, record[column])
		}
	}
}

// fullRows returns the rows that have the commonest number of fields above one,
// without the titles that a spreadsheet pads to that number.
func fullRows(head [][]byte, delimiter string) (records [][][]byte) {
	byWidth := map[int][][][]byte{}
	for _, line := range head {
		fields := splitAlone(line, delimiter, true)
		width := len(fields)
		if width < 2 || allBlank(fields) || byWidth[width] == nil && filled(fields) <= width/2 {
			continue
		}
		if byWidth[width] = append(byWidth[width], fields); len(byWidth[width]) >= len(records) {
			records = byWidth[width]
		}
	}
	return records
}

// isHeader takes fields for names if they differ, and none begins as a number or a date does.
func isHeader(fields [][]byte) bool {
	seen := map[string]bool{}
	return !slices.ContainsFunc(fields, func(field []byte) bool {
		if blank(field) {
			return false
		}
		name := key(string(field))
		again := seen[name]
		seen[name] = true
		return again || unicode.IsDigit(rune(name[0]))
	})
}

// addColumn spells a name as Hive's are spelled: Order ID and orderId become order_id.
func (s *Sample) addColumn(name string) {
	var b strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			b.WriteByte(' ')
		}
		if last = r; unicode.IsLetter(r) || unicode.IsDigit(r) {
			b.WriteRune(unicode.ToLower(r))
		}
	}
	if words := strings.Fields(b.String()); len(words) > 0 {
		name = strings.Join(words, "_")
	}
	s.Format.Columns, s.Values = append(s.Format.Columns, name), append(s.Values, nil)
}

func (s *Sample) addValue(column int, value []byte) {
	if !blank(value) {
		s.Values[column] = append(s.Values[column], string(value))
	}
}
