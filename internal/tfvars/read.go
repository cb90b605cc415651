package tfvars

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"berth/internal/spec"
)

// maxBrackets keeps HCL's recursive parsers within the stack. It allows a map of spec.MaxHosts hosts with partitions.
const maxBrackets = 10 * spec.MaxHosts

// read takes in the variables that Terraform would have, and names the rest.
func (c *conversion) read(filename string, source []byte) error {
	attributes, err := parse(filename, source)
	if err != nil {
		return err
	}
	var problems *multierror.Error
	for _, a := range attributes {
		i := slices.IndexFunc(variables, func(v variable) bool { return v.name == a.Name })
		if i < 0 {
			c.warn("line %d: %s; left out", a.Range.Start.Line, whyUnused(a.Name))
			continue
		}
		literal, diagnostics := a.Expr.Value(nil)
		if diagnostics.HasErrors() {
			problems = multierror.Append(problems, diagnostics.Errs()...)
			continue
		}
		value, err := c.decode(a.Name, literal, variables[i].kind)
		if err != nil {
			problems = multierror.Append(problems, fmt.Errorf("%s:%d: %w", filename, a.Range.Start.Line, err))
		}
		c.given = append(c.given, a.Name)
		if literal.Type() == cty.String {
			c.quoted = append(c.quoted, a.Name)
		}
		if value != nil {
			c.values[a.Name] = value
		}
	}
	return problems.ErrorOrNil()
}

// parse returns the file's assignments in their order.
func parse(filename string, source []byte) ([]*hcl.Attribute, error) {
	text, err := spec.DecodeText(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("(")) > maxBrackets {
		return nil, fmt.Errorf("%s has more than %d brackets, which is the limit", filename, maxBrackets)
	}

	var file *hcl.File
	var diagnostics hcl.Diagnostics
	if strings.EqualFold(filepath.Ext(filename), ".json") {
		file, diagnostics = json.Parse(text, filename)
	} else {
		file, diagnostics = hclsyntax.ParseConfig(text, filename, hcl.InitialPos)
	}
	if diagnostics.HasErrors() {
		return nil, diagnostics.Errs()[0] // the later ones mostly follow from the first
	}
	attributes, diagnostics := file.Body.JustAttributes()
	if diagnostics.HasErrors() {
		return nil, multierror.Append(nil, diagnostics.Errs()...)
	}
	if len(attributes) == 0 {
		return nil, fmt.Errorf("%s sets no variable: it is empty or all comments, or its lines end in a bare CR", filename)
	}
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hcl.Attribute) int {
		return cmp.Compare(a.Range.Start.Byte, b.Range.Start.Byte)
	}), nil
}

// whyUnused never shows the value: forks keep passwords in this file.
func whyUnused(name string) string {
	if slices.Contains(needless, name) {
		return name + " is unnecessary with Berth"
	}
	if slices.ContainsFunc(spec.Options(), func(o spec.Option) bool { return o.Name == name }) {
		return name + " is a variable of Berth's, but meant nothing to kubespray's Terraform"
	}
	names := slices.Clone(needless)
	for _, v := range variables {
		names = append(names, v.name)
	}
	return fmt.Sprintf("%s is not a variable of kubespray's Terraform (the nearest is %s)", printable(name), spec.Nearest(name, names))
}

// decode gives a literal the type that the modules use it as. Null and the empty string, which both mean "none", give nil.
func (c *conversion) decode(path string, literal cty.Value, kind cty.Type) (any, error) {
	switch {
	case literal.IsNull():
		return nil, nil
	case kind.IsListType():
		return c.decodeList(path, literal, kind.ElementType())
	case literal.RawEquals(cty.StringVal("")):
		return nil, nil
	case kind.IsPrimitiveType():
		return decodeScalar(path, literal, kind)
	case literal.RawEquals(cty.EmptyTupleVal):
		return object{}, nil
	case !literal.Type().IsObjectType() && !literal.Type().IsMapType():
		return nil, fmt.Errorf("%s must be a map in { }", path)
	}
	return c.decodeObject(path, literal.AsValueMap(), kind)
}

func (c *conversion) decodeList(path string, literal cty.Value, kind cty.Type) (any, error) {
	var items []cty.Value
	switch {
	case literal.Type().IsTupleType() || literal.Type().IsListType():
		items = literal.AsValueSlice()
	case literal.Type() == cty.String:
		for word := range strings.SplitSeq(literal.AsString(), ",") {
			items = append(items, cty.StringVal(strings.TrimSpace(word)))
		}
	default:
		items = []cty.Value{literal}
	}
	values := list{}
	for i, item := range items {
		value, err := c.decode(index(path, i), item, kind)
		if err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, nil
}

func (c *conversion) decodeObject(path string, members map[string]cty.Value, kind cty.Type) (any, error) {
	values := object{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var memberKind cty.Type
		switch {
		case kind.IsMapType():
			memberKind = kind.ElementType()
		case kind.HasAttribute(key):
			memberKind = kind.AttributeType(key)
		default:
			nearest := spec.Nearest(key, slices.Sorted(maps.Keys(kind.AttributeTypes())))
			c.warn("%s meant nothing to kubespray's Terraform (the nearest key is %s); left out", member(path, key), nearest)
			continue
		}
		value, err := c.decode(member(path, key), members[key], memberKind)
		if err != nil {
			return nil, err
		}
		if value != nil {
			values[key] = value
		}
	}
	return values, nil
}

// decodeScalar goes by way of text, as people write 0 and 1, "0" and "1", true and "true" for one another.
func decodeScalar(path string, literal cty.Value, kind cty.Type) (any, error) {
	if literal.Type() == cty.Number && !moderate(literal.AsBigFloat()) {
		return nil, fmt.Errorf("%s is a number with too many digits; if it is a name or an ID, put it in quotes", path)
	}
	text, err := convert.Convert(literal, cty.String)
	if err != nil {
		return nil, fmt.Errorf("%s must be a single value, not a list or a map", path)
	}
	if kind == cty.String {
		return text.AsString(), nil
	}
	value, err := convert.Convert(text, kind)
	if kind == cty.Bool {
		if err != nil {
			return nil, fmt.Errorf("%s must be true or false, not %.80q", path, text.AsString())
		}
		return value.True(), nil
	}
	if err == nil {
		if n, accuracy := value.AsBigFloat().Int64(); accuracy == big.Exact && math.MinInt32 <= n && n <= math.MaxInt32 {
			return int(n), nil
		}
	}
	return nil, fmt.Errorf("%s must be a whole number, not %.80q", path, text.AsString())
}

// moderate is false for such as 1e999999999, which would take minutes to spell out.
func moderate(n *big.Float) bool {
	exponent := n.MantExp(nil)
	return !n.IsInf() && -256 < exponent && exponent < 256
}
