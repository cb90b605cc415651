package tfvars

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"pgregory.net/rapid"

	"berth/internal/spec"
)

var awkwardText = rapid.OneOf(rapid.StringMatching(`[\x00-\x{24f}\x{2028}\x{feff}\x{1f600}]{0,12}`), rapid.SampledFrom([]string{
	"yes", "Off", "null", "~", "010", "0x1f", "24.10", "1e3", "2001-01-01", "{{ x }}", "{%", "a: b", " a", "a\n", "#", "*a", "'", `\`, "",
}))

// literals draws a value of the type, with any of an object's keys missing.
func literals(kind cty.Type) *rapid.Generator[cty.Value] {
	return rapid.Custom(func(t *rapid.T) cty.Value {
		switch {
		case kind == cty.String:
			return cty.StringVal(awkwardText.Draw(t, "text"))
		case kind == cty.Number:
			return cty.NumberIntVal(rapid.Int64Range(0, 2).Draw(t, "number"))
		case kind == cty.Bool:
			return cty.BoolVal(rapid.Bool().Draw(t, "bool"))
		case kind.IsListType():
			return cty.TupleVal(rapid.SliceOfN(literals(kind.ElementType()), 0, 3).Draw(t, "list"))
		case kind.IsMapType():
			return cty.ObjectVal(rapid.MapOfN(rapid.StringMatching(`k[a-z0-9]{0,3}|no|010`), literals(kind.ElementType()), 0, 3).Draw(t, "map"))
		}
		members := map[string]cty.Value{}
		for _, key := range slices.Sorted(maps.Keys(kind.AttributeTypes())) {
			if rapid.Bool().Draw(t, "has "+key) {
				members[key] = literals(kind.AttributeType(key)).Draw(t, key)
			}
		}
		return cty.ObjectVal(members)
	})
}

// jsonToHCL covers the few ways in which a JSON value is not also an HCL one.
var jsonToHCL = strings.NewReplacer(`\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`, "$", `\u0024`, "%", `\u0025`)

func asJSON(t *testing.T, value cty.Value) string {
	t.Helper()
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestBothSyntaxesAgreeAndTextSurvives(t *testing.T) {
	files := rapid.Custom(func(t *rapid.T) map[string]cty.Value {
		file := map[string]cty.Value{"flavor_etcd": literals(cty.String).Draw(t, "flavor_etcd")}
		for _, v := range rapid.SliceOfN(rapid.SampledFrom(variables), 0, 30).Draw(t, "variables") {
			file[v.name] = literals(v.kind).Draw(t, v.name)
		}
		return file
	})
	for seed := range 200 {
		file := files.Example(seed)
		var native strings.Builder
		for _, name := range slices.Sorted(maps.Keys(file)) {
			fmt.Fprintf(&native, "%s = %s\n", name, jsonToHCL.Replace(asJSON(t, file[name])))
		}
		groupVars, _ := mustConvert(t, "a.tfvars", native.String())
		if fromJSON, _ := mustConvert(t, "a.tfvars.json", asJSON(t, cty.ObjectVal(file))); fromJSON != groupVars {
			t.Fatalf("seed %d: from HCL:\n%s\nfrom JSON:\n%s", seed, groupVars, fromJSON)
		}
		document, err := spec.ParseYAML([]byte(groupVars))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := document["flavor_etcd"].(string); got != file["flavor_etcd"].AsString() {
			t.Fatalf("seed %d: %q became %q", seed, file["flavor_etcd"].AsString(), fmt.Sprint(document["flavor_etcd"]))
		}
	}
}

func FuzzConvert(f *testing.F) {
	sample, err := os.ReadFile("testdata/cluster.tfvars")
	if err != nil {
		f.Fatal(err)
	}
	f.Add("a.tfvars", sample)
	f.Add("a.tfvars", []byte("az_list = true ? [1] : []\nimage = <<-T\n  a\n  T\nk8s_nodes = { for k in [1] : k => {} }"))
	f.Add("a.json", []byte(`{"k8s_nodes": {"a": {"cloudinit": {"extra_partitions": [{}]}}}, "master_allowed_ports": {}}`))
	f.Fuzz(func(t *testing.T, filename string, source []byte) {
		groupVars, _, err := Convert(filename, source)
		if err != nil {
			return
		}
		if _, err := spec.ParseYAML(groupVars); err != nil {
			t.Errorf("%v\n%s", err, groupVars)
		}
	})
}
