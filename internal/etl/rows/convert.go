package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// Storage is the clause with which Hive reads what Convert writes.
const Storage = `ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' ` +
	`WITH SERDEPROPERTIES ('escape.delim'='\\', 'serialization.escape.crlf'='true') STORED AS TEXTFILE`

// A File is one to convert.
type File struct {
	io.Reader
	// Name's extension chooses the codec.
	Name string
	// Headless is for Kafka's records, which have no header whatever the Format says.
	Headless bool
}

// A Tally is what became of a file's rows. Empty rows and headers are not rows.
type Tally struct {
	Rows, Bad int64
	// FirstBad says what was wrong with the first row that was left out.
	FirstBad error
}

// A parser turns a line into a value for each column, with nil for NULL. It
// returns no values for a line that is no row, and may take further lines.
type parser func(line []byte) ([][]byte, error)

// A badRowError spoils only its own row.
type badRowError string

func (e badRowError) Error() string { return string(e) }

func badRow(format string, args ...any) error { return badRowError(fmt.Sprintf(format, args...)) }

// Convert writes file's rows to w, as Storage describes them.
func (f *Format) Convert(w io.Writer, file File) (tally Tally, err error) {
	in, err := openLines(file.Name, file, f.Encoding)
	if err != nil {
		return tally, err
	}
	parse, err := f.parser(in, file.Headless)
	if err != nil {
		return tally, err
	}
	var out []byte
	for {
		line, err := in.next()
		if errors.Is(err, io.EOF) {
			return tally, write(w, out)
		} else if err != nil {
			return tally, err
		}
		if blank(line) {
			continue
		}
		number := in.number
		values, err := parse(line)
		if err == nil && values != nil {
			if out, err = f.appendRow(out, values); err == nil {
				tally.Rows++
			}
		}
		if err != nil {
			if err := tally.leaveOut(fmt.Errorf("line %d: %w", number, err), f.MaxBadRows); err != nil {
				return tally, err
			}
		}
		if len(out) >= bufferSize {
			if err := write(w, out); err != nil {
				return tally, err
			}
			out = out[:0]
		}
	}
}

func (f *Format) parser(in *lines, headless bool) (parser, error) {
	switch f.Kind {
	case JSON:
		return f.jsonParser(), nil
	case Regex:
		return f.regexParser(), nil
	}
	t := newTable(f, in)
	if headless {
		// A record is a line, so a stray quote spoils no other.
		t.more = func() ([]byte, error) { return nil, badRow("a quote is not closed") }
	} else if *f.Header {
		return t.parse, t.findHeader()
	}
	return t.parse, nil
}

func (f *Format) regexParser() parser {
	return func(line []byte) ([][]byte, error) {
		groups := f.pattern.FindSubmatch(line)
		if groups == nil {
			return nil, badRow("regex does not match all of %.80q", line)
		}
		return groups[1:], nil
	}
}

// leaveOut returns nil if the file can go on without the row that err is about.
func (t *Tally) leaveOut(err error, limit int64) error {
	if _, bad := errors.AsType[badRowError](err); !bad {
		return err
	}
	if t.Bad++; t.Bad == 1 {
		t.FirstBad = err
	}
	if t.Bad > limit {
		return fmt.Errorf("%w\n  Mend the file or the definition; or raise raw.max-bad-rows, now %d, to leave such rows out", err, limit)
	}
	return nil
}

var escapes = [256]byte{'\\': '\\', '\x01': '\x01', '\n': 'n', '\r': 'r'}

func (f *Format) appendRow(out []byte, values [][]byte) ([]byte, error) {
	start := len(out)
	for _, value := range values {
		if value == nil || slices.ContainsFunc(f.NullValues, func(null string) bool { return null == string(value) }) {
			out = append(out, "\\N\x01"...)
			continue
		}
		from := 0
		for i, c := range value {
			if escape := escapes[c]; escape != 0 {
				out, from = append(append(out, value[from:i]...), '\\', escape), i+1
			}
		}
		out = append(append(out, value[from:]...), '\x01')
	}
	if !utf8.Valid(out[start:]) {
		return out[:start], errNotUTF8
	}
	out[len(out)-1] = '\n'
	return out, nil
}

const errNotUTF8 = badRowError("it is not UTF-8; name the file's encoding in raw.encoding, such as windows-1252")

func write(w io.Writer, p []byte) (err error) {
	if len(p) > 0 {
		_, err = w.Write(p)
	}
	return err
}
