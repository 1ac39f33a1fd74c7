package sqlfile

import (
	"slices"
	"strings"
)

const (
	maxNesting = 32      // calls of general functions within one another
	maxSQL     = 8 << 20 // a statement with those calls spelt out
)

// ParseTime returns an expression that reads the string s as a time, or is NULL.
// A plain cast would not do: it puts a time of day on today's date.
func ParseTime(s string) string {
	return strings.ReplaceAll(`CASE`+
		` WHEN @ RLIKE '^ *[0-9]{4}-[0-9]{1,2}-' THEN try_cast(@ AS TIMESTAMP)`+
		` WHEN @ RLIKE '^[0-9]{4}[/.][0-9]{1,2}[/.]' THEN try_cast(regexp_replace(@, '^(....).([0-9]+).', '$1-$2-') AS TIMESTAMP)`+
		` WHEN @ RLIKE '^[1-4][0-9]{9}([0-9]{3}){0,3}([.][0-9]+)?$' THEN timestamp_micros(CAST(rpad(replace(@, '.', ''), 16, '0') AS BIGINT))`+
		` END`, "@", s)
}

// Functions says what the general functions mean in one step.
type Functions struct {
	// Period is daily, weekly, monthly or "".
	Period string
	// Own are the user's functions, which hide general ones of the same name.
	Own []string
}

// general spells out each function, by its name in lower case, for an argument.
var general = map[string]func(x, period string) string{
	"totimestamp":       func(x, _ string) string { return toTimestamp(x) },
	"converttime":       func(x, _ string) string { return "date_format(" + x + ", 'yyyy-MM-dd')" },
	"converttimestring": func(x, _ string) string { return "date_format(" + toTimestamp(x) + ", 'yyyy-MM-dd')" },
	"endofday":          func(x, _ string) string { return "(date_trunc('DAY', " + x + ") + INTERVAL 1 DAY - INTERVAL 1 SECOND)" },
	"uuid":              func(_, _ string) string { return "uuid()" },
	"periodtag":         func(_, period string) string { return "'" + period + "'" },
	"aggregatestartdate": func(x, period string) string {
		switch period {
		case "weekly": // Spark's weeks start on Monday
			return "(date_trunc('WEEK', CAST(" + x + " AS TIMESTAMP) + INTERVAL 1 DAY) - INTERVAL 1 DAY)"
		case "monthly":
			return "date_trunc('MONTH', " + x + ")"
		}
		return "date_trunc('DAY', " + x + ")"
	},
}

func toTimestamp(x string) string { return ParseTime("CAST(" + x + " AS STRING)") }

// SQL returns the statement, or a view's body, with each general function as
// Spark's own expressions. Every error is a *hocon.Error.
func (s Statement) SQL(f Functions) (string, error) { return f.expand(s.tokens, 0) }

func (f Functions) expand(tokens []token, depth int) (string, error) {
	var sql strings.Builder
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if !f.calls(tokens, i) {
			sql.WriteString(t.text)
			continue
		}
		argument, size, err := f.argument(tokens[i:])
		if err != nil {
			return "", err
		}
		if depth == maxNesting {
			return "", mistake(t.pos, "more than %d general functions within one another", maxNesting)
		}
		x, err := f.expand(argument, depth+1)
		if err != nil {
			return "", err
		}
		sql.WriteString(general[strings.ToLower(t.text)](x, f.Period))
		if sql.Len() > maxSQL {
			return "", mistake(t.pos, "with its functions spelt out, the statement is larger than %d MiB", maxSQL>>20)
		}
		i += size - 1
	}
	return sql.String(), nil
}

// calls reports whether the i-th token starts a call of a general function.
func (f Functions) calls(tokens []token, i int) bool {
	t := tokens[i]
	if t.kind != word || general[strings.ToLower(t.text)] == nil || slices.ContainsFunc(f.Own, t.is) || i > 0 && tokens[i-1].is(".") {
		return false
	}
	_, ok := after(tokens[i+1:], "(")
	return ok
}

// argument returns what is between a call's parentheses, and the call's length.
func (f Functions) argument(call []token) (argument []token, size int, err error) {
	name := call[0]
	if f.Period == "" && (name.is("periodTag") || name.is("aggregateStartDate")) {
		return nil, 0, mistake(name.pos, "%s needs aggregatePeriod among the step's parameters", name.text)
	}
	open, depth := slices.IndexFunc(call, func(t token) bool { return t.is("(") }), 0
	for i := open; i < len(call); i++ {
		depth += nesting(call[i])
		argument = call[open+1 : max(open+1, i)]
		lacking := depth == 0 && len(skipBlanks(argument)) == 0 && !name.is("uuid") && !name.is("periodTag")
		switch {
		case lacking, depth == 1 && call[i].is(","):
			return nil, 0, mistake(name.pos, "%s takes one argument", name.text)
		case depth == 0:
			return argument, i + 1, nil
		}
	}
	return nil, 0, mistake(name.pos, "the parenthesis after %s is never closed", name.text)
}
