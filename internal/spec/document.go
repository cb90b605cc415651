package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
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

// A Document is parsed input. Its values are nil, string, json.Number, bool, []any, map[string]any, jinja or unreadable.
type Document map[string]any

// jinja is the text of a template, which only Ansible can evaluate.
type jinja string

// unreadable stands for a value that is an error in one of Berth's variables, and of no concern in anybody else's.
type unreadable struct {
	problem string // continues a sentence that starts with the variable's name
	hidden  any    // the last value of a key that is given twice, which is the one that Ansible takes
}

const onlyAnsible = "which only Ansible can evaluate; run the playbook (cluster.yml), or write the value out"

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

func parseJSONObject(text []byte) (Document, error) {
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
	document, err := parseYAMLMapping(text, ansibles)
	if err != nil || document.isGroupVars() {
		return document, err
	}
	return parseYAMLMapping(text, berths)
}

// A dialect says who else reads a file. Where Ansible does, a value that it would read in another way is unreadable.
type dialect bool

const (
	berths   dialect = false
	ansibles dialect = true
)

func parseYAMLMapping(text []byte, d dialect) (Document, error) {
	value, err := parseYAMLValue(text, d)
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

func parseYAMLValue(text []byte, d dialect) (any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	walker := yamlWalker{dialect: d}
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

type yamlWalker struct {
	dialect dialect
	values  int
}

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
		return unreadable{problem: "is a vault secret, " + onlyAnsible}, nil
	case node.Tag == "!unsafe":
		return node.Value, nil
	case w.retypes(node, oddNumber):
		return retyped(node), nil
	case w.retypes(node, oddDigits):
		return json.Number(node.Value), nil
	}
	return w.dialect.text(node.Value), nil
}

// Ansible reads YAML 1.1, where 010 is 8, 1:30 is 90, and the key no is false.
var (
	oddNumber = regexp.MustCompile(`^[-+]?(0[0-7_]*[1-7][0-7_]+|0b[01_]+|0x[\da-fA-F_]+|[1-9]\d*_[\d_]*|[1-9][\d_]*(:[0-5]?\d)+)$`)
	oddDigits = regexp.MustCompile(`^(\+\d+|-?0+[0-7])$`) // the same number to both, but not the same name
	oddKey    = regexp.MustCompile(`^(yes|no|on|off|\d+\.\d+0|0\d+\.\d+)$`)
)

func (w *yamlWalker) retypes(node *yaml.Node, patterns ...*regexp.Regexp) bool {
	isBare := node.Style == 0
	matches := slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(node.Value) })
	return w.dialect == ansibles && isBare && matches
}

func retyped(node *yaml.Node) unreadable {
	const problem = `has %[1]s in line %[2]d, which Ansible does not read as it is typed (01 becomes 1, and 010 becomes 8); ` +
		`write "%[1]s" in quotes, or what Ansible makes of it if the playbook has built the cluster`
	return unreadable{problem: fmt.Sprintf(problem, printable(node.Value), node.Line)}
}

// text tells a template from plain text. To Ansible, the start of a Jinja comment makes one too.
func (d dialect) text(text string) any {
	hasComment := strings.Contains(text, "{#") || strings.HasPrefix(text, "#jinja2:")
	if template.MatchString(text) || d == ansibles && hasComment {
		return jinja(text)
	}
	return text
}

// markTemplates does for JSON what the walker does for YAML.
func markTemplates(value any) any {
	switch value := value.(type) {
	case string:
		return ansibles.text(value)
	case []any:
		for i, item := range value {
			value[i] = markTemplates(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = markTemplates(item)
		}
	}
	return value
}

func (w *yamlWalker) mapping(node *yaml.Node, depth int) (any, error) {
	object := map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.MappingNode { // an unquoted {{ name }}
			return unreadable{problem: "is a template, " + onlyAnsible}, nil
		}
		value, err := w.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if _, seen := object[key.Value]; seen {
			if w.dialect == berths {
				return nil, fmt.Errorf("line %d: %q is given twice", key.Line, key.Value)
			}
			value = unreadable{problem: fmt.Sprintf("is given twice, the second time in line %d", key.Line), hidden: value}
		}
		if w.retypes(key, oddNumber, oddDigits, oddKey) {
			value = retyped(key)
		}
		object[key.Value] = value
	}
	if _, isRepeated := object["<<"].(unreadable); isRepeated {
		return unreadable{problem: "has << twice; merge both with one, as in <<: [*a, *b]"}, nil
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
	wrapped, isWrapped := object[wrapper]
	if !isWrapped {
		return object, nil
	}
	delete(object, wrapper)
	if len(object) > 0 {
		beside := strings.Join(slices.Sorted(maps.Keys(object)), ", ")
		return nil, fmt.Errorf("the input has %s beside %s, where it would have no effect; move it inside", printable(beside), wrapper)
	}
	return asDocument(wrapped)
}

const wrapper = "ANSIBLE_MODULE_ARGS"
