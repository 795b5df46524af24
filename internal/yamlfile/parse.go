// Package yamlfile reads the YAML files that users write, within fixed limits,
// and reports each mistake with its file and line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	mostBytes = 256 << 10
	mostDepth = 32
)

// Document is one parsed file.
type Document struct {
	name string
	root ast.Node
}

// Parse reads one YAML document.
func Parse(name string, r io.Reader) (*Document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), mostBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > mostBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %d KiB; check that it is the right one", name, mostBytes>>10)
	}
	doc := &Document{name: name}
	tokens := lexer.Tokenize(string(text))
	if err := doc.checkLimits(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, doc.errorAt(syntax.GetToken(), "this is not valid YAML (%s); check the indentation, brackets and quotes", syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, part := range file.Docs {
		switch part.Body.(type) {
		case nil, *ast.DirectiveNode:
			continue
		}
		if doc.root != nil {
			return nil, doc.errorAt(part.Body.GetToken(), "a second document starts here; put it in a file of its own")
		}
		doc.root = part.Body
	}
	if doc.root == nil {
		return nil, fmt.Errorf("%s: the file is empty; check that it is the right one", name)
	}
	return doc, nil
}

// checkLimits refuses what could make a small file costly to parse or expand.
func (d *Document) checkLimits(tokens token.Tokens) error {
	brackets, dashes := 0, 0
	for _, tok := range tokens {
		if tok.Type != token.SequenceEntryType || tok.Prev != nil && tok.Prev.Position.Line != tok.Position.Line {
			dashes = 0
		}
		switch tok.Type {
		case token.AliasType, token.AnchorType, token.TagType:
			return d.errorAt(tok, "YAML anchors, aliases and tags are not read; write the value out, in quotes if it starts with &, * or !")
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
		}
		if brackets+dashes > mostDepth {
			return d.errorAt(tok, "values are nested over %d deep; check the brackets", mostDepth)
		}
	}
	return nil
}

// Text returns the single value at a path such as "runs[0].after", or "".
func (d *Document) Text(path string) string {
	if node, ok := d.find(path).(ast.ScalarNode); ok {
		return node.GetToken().Value
	}
	return ""
}

// Errorf returns an error that points at the value at path, or at the top of
// the file if there is none.
func (d *Document) Errorf(path, format string, args ...any) error {
	node := d.find(path)
	if node == nil {
		node = d.root
	}
	return d.errorAt(node.GetToken(), format, args...)
}

func (d *Document) find(path string) ast.Node {
	query, err := yaml.PathString("$." + path)
	if err != nil {
		return nil
	}
	node, _ := query.FilterNode(d.root) // nil when the path leads nowhere
	return node
}

func (d *Document) errorAt(tok *token.Token, format string, args ...any) error {
	line := 1
	if tok != nil {
		line = tok.Position.Line
	}
	return fmt.Errorf("%s:%d: %s", d.name, line, fmt.Sprintf(format, args...))
}
