package spec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func load(text string) (*Cluster, error) {
	decoded, err := DecodeText([]byte(text))
	if err != nil {
		return nil, err
	}
	document, err := ParseYAML(decoded)
	if err != nil {
		return nil, err
	}
	cluster, err := Load(document, false)
	if cluster != nil {
		cluster.Keys = Keys{}
	}
	return cluster, err
}

func mustLoad(t *testing.T, text string) *Cluster {
	t.Helper()
	cluster, err := load(text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return cluster
}

const clean = `cluster_name: prod
number_of_k8s_nodes: 2
k8s_master_fips: [192.0.2.1, 192.0.2.2, 192.0.2.3]
k8s_allowed_remote_ips: [203.0.113.0/24]
k8s_master_loadbalancer_enabled: true
master_server_group_policy: anti-affinity
`

func TestInputAsPeopleWriteItMeansTheSame(t *testing.T) {
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	with := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	const addresses = "[192.0.2.1, 192.0.2.2, 192.0.2.3]"
	for name, text := range map[string]string{
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":                  "\xef\xbb\xbf" + clean,
		"UTF-16":               wide,
		"document markers":     "---\n" + clean + "---\n",
		"quoted number":        with(": 2", `: " 2 "`),
		"Python's boolean":     with("true", `"True"`),
		"yes":                  with("true", "yes"),
		"upper-case choice":    with("anti-affinity", "Anti-Affinity"),
		"Python's list":        with(addresses, `"['192.0.2.1', '192.0.2.2', '192.0.2.3']"`),
		"comma list":           with(addresses, "192.0.2.1, 192.0.2.2,192.0.2.3,"),
		"omitted item":         with("[192.0.2.1", "[__omit_place_holder__1f, 192.0.2.1"),
		"text for a list":      with("[203.0.113.0/24]", "203.0.113.0/24"),
		"host bits in a range": with("113.0/24", "113.9/24"),
		"null and empty":       clean + "ssh_user: null\nsubnet_cidr: ''\nk8s_nodes: []\n",
		"group_vars":           "openstack_" + clean + "cluster_name: cluster.local\nkube_version: '{{ wanted }}'\nsecret: !vault x\nother: {{ x }}\n",
	} {
		if got, want := mustLoad(t, text), mustLoad(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	const named = "cluster_name: a\n"
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'k'; c++ {
		bomb += fmt.Sprintf("%c: &%[1]c [%s]\n", c, strings.Repeat("*"+string(c-1)+", ", 10))
	}
	for text, want := range map[string]string{
		"image: x":                             "cluster_name is required",
		"cluster_name: cluster.local":          "DNS domain",
		"cluster_name: Prod":                   "lower-case",
		named + "image:\u00a0x\nssh_user: a":   "no-break spaces",
		"- a":                                  "must map names to values",
		named + "cluster_name: b":              `"cluster_name" is given twice`,
		named + "---\nimage: x":                "second document",
		named + "image: caf\xe9":               "not UTF-8",
		named + "k8s_master_fip: []":           "the nearest is k8s_master_fips",
		named + "k8s_nodes: {a: {flavour: x}}": "k8s_nodes.a.flavour is not an option; the nearest is flavor",
		named + "k8s_nodes: {A_1: {}}":         "lower-case",
		named + "k8s_nodes: {'1': {}}\nnumber_of_k8s_nodes: 1":                   "two hosts would be named a-k8s-node-1",
		named + "k8s_nodes: {a: {reserved_floating_ip: 192.0.2.1}}":              "floating_ip is not true",
		named + "k8s_master_fips: [192.0.2.1, 192.0.2.x]":                        `k8s_master_fips[1] must be an IPv4 address, not "192.0.2.x"`,
		named + "k8s_master_fips: [192.0.2.1]\nbastion_fips: [192.0.2.1]":        "listed twice",
		named + "k8s_allowed_remote_ips: [203.0.113.5/0]":                        "IPv4 range",
		named + "k8s_allowed_address_pairs: [0.0.0.0/0]":                         "let everyone past",
		named + "worker_allowed_ports: [{port_range_min: 9, port_range_max: 8}]": "worker_allowed_ports[0] has the ports 9 to 8",
		named + "number_of_k8s_nodes: 1.5":                                       "whole number",
		named + "number_of_k8s_nodes: 2000":                                      "more than 2000 hosts",
		named + "number_of_gfs_nodes_no_floating_ip: 1":                          "dropped GlusterFS",
		named + "ssh_user: a;reboot":                                             "a user name",
		named + "remove_hosts: a-k8s-master-1":                                   "still describes",
		named + "image: " + strings.Repeat("[", 40) + strings.Repeat("]", 40):    "nested more than 32",
		named + "#" + strings.Repeat("x", MaxInputBytes):                         "larger than 4 MiB",
		named + bomb: "more than 1048576 values",
		"openstack_cluster_name: a\nimage: '{{ x }}'":    "run the playbook",
		"openstack_cluster_name: a\nimage: !vault x":     "run the playbook",
		"openstack_cluster_name: a\nk8s_master_fip: []":  "close to k8s_master_fips",
		"openstack_cluster_name: a\nK8S-Master-Fips: []": "close to k8s_master_fips",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %.300v, want %q", text, err, want)
		}
	}
}

func TestANameThatLooksLikeANumberKeepsItsDigits(t *testing.T) {
	if got := mustLoad(t, "cluster_name: a\nimage: 24.10").Hosts[0].Image.Value; got != "24.10" {
		t.Errorf("image is %q", got)
	}
	document, _ := ParseJSON([]byte(`{"cluster_name": "a", "image": 24.1}`))
	if _, err := Load(document, false); err == nil || !strings.Contains(err.Error(), "put it in quotes") {
		t.Errorf("a float from Ansible gave %v", err)
	}
}

func TestAddressesGoToMastersInOrder(t *testing.T) {
	cluster := mustLoad(t, `
cluster_name: a
number_of_k8s_masters: 1
number_of_k8s_masters_no_etcd: 1
number_of_k8s_masters_no_floating_ip: 1
shared: &public {floating_ip: true}
k8s_masters: {m10: *public, m2: {<<: *public, etcd: false}, m1: {<<: *public, reserved_floating_ip: 192.0.2.9}}
k8s_master_fips: [192.0.2.1, 192.0.2.2, 192.0.2.3]
openstack_cluster_name: a`)
	var got []string
	for _, slot := range cluster.Slots {
		got = append(got, slot.Owner+" "+slot.Address)
	}
	want := []string{"a-k8s-master-1 192.0.2.1", "a-k8s-master-ne-1 192.0.2.2", "a-k8s-m1 192.0.2.9", "a-k8s-m2 192.0.2.3", "a-k8s-m10 "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEmptyListMeansNobodyAndAnUnsetOneInherits(t *testing.T) {
	if got := mustLoad(t, clean).APIClients; !slices.Equal(got, []string{"203.0.113.0/24"}) {
		t.Errorf("unset gave %q", got)
	}
	if got := mustLoad(t, clean+"master_allowed_remote_ips: []").APIClients; len(got) > 0 {
		t.Errorf("[] gave %q", got)
	}
}

// Whatever is given for whichever option, Load answers with an error or with hosts that are safe to write down.
func TestAnyValueForAnyOption(t *testing.T) {
	words := rapid.SampledFrom([]string{"", "0", "3", "true", "a", "A b", "{{ x }}", "[", "{a: {}}", "10.0.0.0/8", "::/0", "192.0.2.1", "\x1b", "floating_ip"})
	var value *rapid.Generator[any]
	value = rapid.OneOf(words.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](json.Number("2")),
		rapid.Deferred(func() *rapid.Generator[any] { return rapid.SliceOfN(value, 0, 2).AsAny() }),
		rapid.Deferred(func() *rapid.Generator[any] { return rapid.MapOfN(words, value, 0, 2).AsAny() }))
	property := func(seed int) Document {
		return rapid.Custom(func(t *rapid.T) Document {
			return Document{"cluster_name": "a", rapid.SampledFrom(Options()).Draw(t, "option").Name: value.Draw(t, "value")}
		}).Example(seed)
	}
	for seed := range 1000 {
		checkLoad(t, property(seed))
	}
}

func checkLoad(t *testing.T, document Document) {
	t.Helper()
	cluster, err := Load(document, false)
	if (cluster == nil) == (err == nil) {
		t.Fatalf("%v gave %v and %v", document, cluster, err)
	}
	if err != nil {
		return
	}
	for _, h := range cluster.Hosts {
		badGroup := slices.ContainsFunc(h.Groups, func(group string) bool { return !GroupName.MatchString(group) })
		if badGroup || !HostName.MatchString(h.Name) || !UserName.MatchString(cluster.SSHUser) {
			t.Fatalf("%v gave the host %+v", document, h)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(`{"cluster_name": "a", "k8s_nodes": {"x": {"extra_groups": "b,c", "cloudinit": {"extra_partitions": [{}]}}}}`))
	f.Add([]byte("cluster_name: &a a\nk8s_masters: &m {m: {<<: *m}}"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := DecodeText(raw)
		if err != nil {
			return
		}
		for _, parse := range []func([]byte) (Document, error){ParseJSON, ParseYAML} {
			if document, err := parse(text); err == nil {
				checkLoad(t, document)
			}
		}
	})
}
