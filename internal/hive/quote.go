package hive

import (
	"fmt"
	"strings"
)

// Ident quotes one name, such as a table's or a column's. Hive takes any
// column name without a dot or a colon, but only letters, digits and
// underscores are safe in the name of a database or a table.
func Ident(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// Literal quotes text as a string. The result is one line, with nothing in it
// that beeline or Hive's variable substitution would act on.
func Literal(text string) string {
	var b strings.Builder
	b.WriteByte('\'')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'' || c == '\\':
			b.WriteByte('\\')
			b.WriteByte(c)
		case c < ' ' || c == 0x7f || c == ';' || c == '{' && i > 0 && text[i-1] == '$':
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('\'')
	return b.String()
}
