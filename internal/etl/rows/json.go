package rows

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

// jsonParser takes each column from the top-level key of its name. A string
// becomes its text; a number, an object or an array stays JSON.
func (f *Format) jsonParser() parser {
	const remembered = 10_000
	places := map[string]int{} // by a key's own spelling; -1 for no column
	values := make([][]byte, len(f.Columns))
	return func(line []byte) ([][]byte, error) {
		if err := checkObject(line); err != nil {
			return nil, err
		}
		clear(values)
		found := false
		for name, value := range members(line) {
			column, known := places[string(name)]
			if !known {
				if column, known = f.places[key(string(unquote(name)))]; !known {
					column = -1
				}
				if len(places) < remembered && len(name) < 256 {
					places[string(name)] = column
				}
			}
			if column < 0 {
				continue
			}
			if values[column] != nil {
				return nil, badRow("two of its keys are the column %q", f.Columns[column])
			}
			found, values[column] = true, unquote(value)
		}
		if !found {
			return nil, badRow("it has none of the keys %.200s", strings.Join(f.Columns, ", "))
		}
		return values, nil
	}
}

func checkObject(line []byte) error {
	switch {
	case !utf8.Valid(line):
		return errNotUTF8
	case !json.Valid(line) || bytes.TrimSpace(line)[0] != '{':
		return badRow("%.80q is not a JSON object; each line must hold a whole one, as `jq -c` writes them", line)
	}
	return nil
}

// members yields the keys and values of a valid object, as they are written.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		var name []byte
		for i, from, depth := 0, 0, 0; i < len(object); i++ {
			c := object[i]
			switch {
			case c == '"':
				for i++; object[i] != '"'; i++ {
					if object[i] == '\\' {
						i++
					}
				}
			case c == '{' || c == '[':
				if depth++; depth == 1 {
					from = i + 1
				}
			case depth > 1:
				if c == '}' || c == ']' {
					depth--
				}
			case c == ':':
				name, from = bytes.TrimSpace(object[from:i]), i+1
			case (c == ',' || c == '}') && name != nil:
				if !yield(name, bytes.TrimSpace(object[from:i])) {
					return
				}
				from = i + 1
			}
		}
	}
}

// unquote returns a valid JSON value as a column holds it.
func unquote(value []byte) []byte {
	switch {
	case value[0] == 'n':
		return nil
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text) // it is valid
	return []byte(text)
}
