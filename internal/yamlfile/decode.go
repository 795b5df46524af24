package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// Decode fills the struct that target points to. It walks the structure itself,
// and leaves single values to the library, whose own errors speak of Go types
// and lose the line of a value that fails to parse.
func (d *Document) Decode(target any) error {
	return d.decode("the file", d.root, reflect.ValueOf(target).Elem())
}

func (d *Document) decode(field string, node ast.Node, target reflect.Value) error {
	if node.Type() == ast.NullType {
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(field, node, target.Elem())
	case reflect.Struct:
		return d.decodeStruct(field, node, target)
	case reflect.Slice:
		return d.decodeList(field, node, target)
	default:
		if err := decodeValue(node, target); err != nil {
			return d.errorAt(node.GetToken(), "%s: %v", field, err)
		}
		return nil
	}
}

func (d *Document) decodeList(field string, node ast.Node, target reflect.Value) error {
	list, ok := node.(*ast.SequenceNode)
	if !ok {
		return d.errorAt(node.GetToken(), "%s must be a list; put it in [ ], or start each entry with a dash", field)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(list.Values), len(list.Values)))
	for i, entry := range list.Values {
		if err := d.decode("an entry of "+field, entry, target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) decodeStruct(field string, node ast.Node, target reflect.Value) error {
	var names []string
	var indexes [][]int
	for _, f := range reflect.VisibleFields(target.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" {
			names, indexes = append(names, name), append(indexes, f.Index)
		}
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return d.errorAt(node.GetToken(), "%s must be \"name: value\" pairs; the names are: %s", field, strings.Join(names, ", "))
	}
	for _, pair := range mapping.Values {
		name := pair.Key.GetToken().Value
		i := slices.Index(names, name)
		if i < 0 {
			return d.errorAt(pair.Key.GetToken(), "there is no field %q here; use one of: %s", name, strings.Join(names, ", "))
		}
		if err := d.decode(name, pair.Value, target.FieldByIndex(indexes[i])); err != nil {
			return err
		}
	}
	return nil
}

func decodeValue(node ast.Node, target reflect.Value) error {
	if _, ok := node.(ast.ScalarNode); !ok {
		return errors.New("give one value here, not a list or a set of fields")
	}
	if block, ok := node.(*ast.LiteralNode); ok {
		node = block.Value
	}
	text := node.GetToken().Value
	if parser, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText([]byte(text))
	}
	if target.Kind() == reflect.String {
		target.SetString(text) // as typed, so that 007 does not become 7
		return nil
	}
	if node.Type() == ast.FloatType || yaml.NodeToValue(node, target.Addr().Interface()) != nil {
		if target.Kind() == reflect.Bool {
			return fmt.Errorf("%q is not true or false", text)
		}
		return fmt.Errorf("%q is not a whole number", text)
	}
	return nil
}
