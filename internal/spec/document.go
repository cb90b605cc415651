package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on input, all far above real use.
const (
	MaxInputBytes = 4 << 20
	MaxNesting    = 32
	MaxHosts      = 2000
	maxValues     = 1 << 20 // bounds what YAML aliases can expand to
)

// A Document is parsed input. Its values are nil, string, json.Number, bool, unevaluated, []any or map[string]any.
type Document map[string]any

// unevaluated is YAML that only Ansible can give a value: a template or a vault secret.
type unevaluated string

var errTooDeep = fmt.Errorf("the input is nested more than %d levels deep", MaxNesting)

// DecodeText returns UTF-8 without a byte order mark.
func DecodeText(raw []byte) ([]byte, error) {
	if len(raw) > MaxInputBytes {
		return nil, fmt.Errorf("the input is larger than %d MiB", MaxInputBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the input is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// ReadText reads and decodes text, stopping as soon as it is known to be too large.
func ReadText(source io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(source, MaxInputBytes+1))
	if err != nil {
		return nil, err
	}
	return DecodeText(raw)
}

// ParseJSON parses one object, bare or wrapped in ANSIBLE_MODULE_ARGS.
func ParseJSON(text []byte) (Document, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	value, err := jsonValue(decoder, 0)
	if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("more text follows the object")
		}
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		line := 1 + bytes.Count(text[:decoder.InputOffset()], []byte("\n"))
		return nil, fmt.Errorf("the input is not valid JSON: near line %d: %w", line, err)
	}
	return asDocument(value)
}

// jsonValue walks tokens because json.Unmarshal would silently let the last of two equal keys win.
func jsonValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	if _, opens := token.(json.Delim); err != nil || !opens {
		return token, err
	}
	if depth >= MaxNesting {
		return nil, errTooDeep
	}
	items := []any{}
	for decoder.More() {
		item, err := jsonValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil || token == json.Delim('[') {
		return items, err
	}
	object := map[string]any{}
	for i := 0; i+1 < len(items); i += 2 {
		key := fmt.Sprint(items[i])
		if _, seen := object[key]; seen {
			return nil, fmt.Errorf("%q is given twice", key)
		}
		object[key] = items[i+1]
	}
	return object, nil
}

// ParseYAML parses one mapping. Scalars keep the text that was typed, so an image named 24.10 stays 24.10.
func ParseYAML(text []byte) (Document, error) {
	value, err := parseYAMLValue(text)
	if err != nil && bytes.ContainsRune(text, '\u00a0') {
		err = fmt.Errorf("%w; it has no-break spaces, as text pasted from a web page does, so type them again", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the input is not valid YAML: %w", err)
	}
	if value == nil {
		return Document{}, nil
	}
	return asDocument(value)
}

func parseYAMLValue(text []byte) (any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	walker := yamlWalker{}
	var only any
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return only, nil
		} else if err != nil {
			return nil, err
		}
		switch value, err := walker.value(root.Content[0], 0); {
		case err != nil:
			return nil, err
		case value != nil && only != nil:
			return nil, fmt.Errorf("line %d: a second document begins; remove the --- line", root.Line)
		case value != nil:
			only = value
		}
	}
}

type yamlWalker struct{ values int }

func (w *yamlWalker) value(node *yaml.Node, depth int) (any, error) {
	if w.values++; w.values > maxValues {
		return nil, fmt.Errorf("the input has more than %d values", maxValues)
	}
	switch {
	case depth > MaxNesting:
		return nil, errTooDeep
	case node.Kind == yaml.AliasNode:
		return w.value(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		return w.mapping(node, depth)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = w.value(child, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	case node.Tag == "!!null":
		return nil, nil
	case node.Tag == "!vault":
		return unevaluated("a vault secret"), nil
	case node.Tag != "!unsafe" && template.MatchString(node.Value):
		return unevaluated("a template"), nil
	}
	return node.Value, nil
}

func (w *yamlWalker) mapping(node *yaml.Node, depth int) (any, error) {
	object := map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.MappingNode { // an unquoted {{ name }}
			return unevaluated("a template"), nil
		}
		if _, seen := object[key.Value]; seen {
			return nil, fmt.Errorf("line %d: %q is given twice", key.Line, key.Value)
		}
		value, err := w.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		object[key.Value] = value
	}
	parents, isList := object["<<"].([]any)
	if !isList {
		parents = []any{object["<<"]}
	}
	delete(object, "<<")
	for _, parent := range parents {
		inherited, _ := parent.(map[string]any)
		for key, value := range inherited {
			if _, overridden := object[key]; !overridden {
				object[key] = value
			}
		}
	}
	return object, nil
}

func asDocument(value any) (Document, error) {
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New(`the input must map names to values, as in {"cluster_name": "prod"}`)
	}
	if wrapped, ok := object["ANSIBLE_MODULE_ARGS"]; ok {
		return asDocument(wrapped)
	}
	return object, nil
}
