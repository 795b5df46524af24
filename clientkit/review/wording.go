package review

import (
	"html/template"
	"strings"
	"time"

	"github.com/onceproof/onceproof/clientkit"
)

var wording = template.FuncMap{
	"when":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"verdict": func(v clientkit.Verdict) string { return capital(strings.ReplaceAll(string(v), "-", " ")) },
	"consequence": func(v clientkit.Verdict) string {
		return map[clientkit.Verdict]string{
			clientkit.WasApplied: "I found it at the provider. It counts as done.",
			clientkit.NotApplied: "I am sure that it did not happen. It may be sent again.",
			clientkit.Abandoned:  "Stop here. It will never be sent again.",
		}[v]
	},
	"meaning": func(s clientkit.State) string {
		return map[clientkit.State]string{
			clientkit.Pending:   "It has not happened, and may still be sent.",
			clientkit.Succeeded: "It happened.",
			clientkit.Failed:    "It did not happen, and will not be sent again.",
			clientkit.Uncertain: "It may have happened.",
		}[s]
	},
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func sentence(text string) string { return capital(text) + "." }
