package tfvars

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"berth/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

func mustConvert(t *testing.T, filename, source string) (groupVars, warnings string) {
	t.Helper()
	text, lines, err := Convert(filename, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return string(text), strings.Join(lines, "\n") + "\n"
}

func load(t *testing.T, groupVars string) *spec.Cluster {
	t.Helper()
	document, err := spec.ParseYAML([]byte(groupVars))
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := spec.Load(document, false)
	if err != nil {
		t.Fatalf("%v\n%s", err, groupVars)
	}
	return cluster
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// oneMaster completes some assignments to a cluster with one master and no other host.
func oneMaster(source string) string {
	base := map[string]string{"cluster_name": `"c"`, "number_of_k8s_masters": "1"}
	for _, name := range slices.Concat(masterCounts[1:], nodeCounts, []string{"number_of_bastions", "number_of_etcd"}) {
		base[name] = "0"
	}
	for _, name := range slices.Sorted(maps.Keys(base)) {
		if !regexp.MustCompile(`(?m)^` + name + ` =`).MatchString(source) {
			source += "\n" + name + " = " + base[name]
		}
	}
	return source
}

func TestSample(t *testing.T) {
	source := readFile(t, "testdata/cluster.tfvars")
	groupVars, warnings := mustConvert(t, "cluster.tfvars", source)
	for path, got := range map[string]string{"testdata/cluster.yml": groupVars, "testdata/cluster.warnings": warnings} {
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got != readFile(t, path) {
			t.Errorf("%s differs (go test -update rewrites it):\n%s", path, got)
		}
	}
	load(t, groupVars)

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(source)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{"BOM": "\ufeff" + source, "CRLF": strings.ReplaceAll(source, "\n", "\r\n"), "UTF-16": utf16} {
		if got, _ := mustConvert(t, "cluster.tfvars", saved); got != groupVars {
			t.Errorf("saved with %s:\n%s", name, got)
		}
	}
}

func TestDefaultsBuildTerraformsCluster(t *testing.T) {
	groupVars, warnings := mustConvert(t, "a.tfvars", `external_net = "public"`)
	cluster := load(t, groupVars)
	var hosts []string
	for _, h := range cluster.Hosts {
		hosts = append(hosts, strings.TrimPrefix(h.Name, "example-"))
	}
	want := "bastion-1 etcd-1 etcd-2 k8s-master-1 k8s-master-2 k8s-master-ne-1 k8s-master-ne-2 k8s-master-nf-1 k8s-master-nf-2 " +
		"k8s-master-ne-nf-1 k8s-master-ne-nf-2 k8s-node-1 k8s-node-nf-1"
	if got := strings.Join(hosts, " "); got != want {
		t.Errorf("hosts: %s", got)
	}
	if n := cluster.Network; n.Name != "internal" || n.Pool != "external" || n.PortSecurity != nil || !cluster.UseAccessIP {
		t.Errorf("network %+v, use_access_ip %v", n, cluster.UseAccessIP)
	}

	var open []string
	for _, group := range cluster.SecurityGroups {
		for _, rule := range group.Rules {
			if !rule.Egress && strings.HasSuffix(rule.Remote, "/0") {
				open = append(open, strings.TrimPrefix(group.Name, "example-")+": "+rule.String())
			}
		}
	}
	slices.Sort(open)
	if want := []string{
		"bastion: tcp 22 from 0.0.0.0/0", "bastion: tcp 22 from ::/0",
		"k8s-master: ipv6-icmp from ::/0", "k8s-master: tcp 6443 from 0.0.0.0/0", "k8s-master: tcp 6443 from ::/0",
		"k8s-worker: ipv6-icmp from ::/0", "k8s-worker: tcp 30000-32767 from 0.0.0.0/0", "k8s-worker: tcp 30000-32767 from ::/0",
	}; !slices.Equal(open, want) {
		t.Errorf("open to everyone: %q", open)
	}
	if n := strings.Count(warnings, "to everyone"); n != 7 || !strings.Contains(warnings, "default name, example") {
		t.Errorf("warnings:\n%s", warnings)
	}
}

func TestMeaning(t *testing.T) {
	const (
		aMaster = `k8s_masters = { a = { az = "z", flavor = "f", etcd = true, floating_ip = true } }` + "\n"
		aNode   = `k8s_nodes = { a = { az = "z", flavor = "f", floating_ip = false } }` + "\n"
		noCount = "number_of_k8s_masters = 0\n"
	)
	for name, test := range map[string]struct {
		source  string
		want    spec.Document // nil values must be absent
		warning string
	}{
		"counts beat the masters' map": {aMaster, spec.Document{"k8s_masters": nil}, "because number_of_k8s_masters is 1"},
		"counts beat the nodes' map": {aNode + "number_of_k8s_nodes_no_floating_ip = 3", spec.Document{"k8s_nodes": nil},
			"because number_of_k8s_nodes_no_floating_ip is 3"},
		"a map stands without counts": {aNode, spec.Document{"k8s_nodes": object{"a": object{"az": "z", "flavor": "f", "floating_ip": "false"}}}, ""},
		"a zero in quotes":            {aNode + `number_of_k8s_nodes = "0"`, spec.Document{"number_of_k8s_nodes": "0"}, "k8s_nodes is kept, but Terraform built none"},
		"the masters' list does not serve the map": {noCount + aMaster + `k8s_master_fips = ["203.0.113.1"]`,
			spec.Document{"k8s_master_fips": nil, "floatingip_pool": "external"}, "k8s_master_fips is left out"},
		"supplied addresses need no pool": {`k8s_master_fips = ["203.0.113.1"]`,
			spec.Document{"k8s_master_fips": list{"203.0.113.1"}, "floatingip_pool": nil}, ""},
		"two kinds of master share the list": {"number_of_k8s_masters_no_etcd = 1\n" + `k8s_master_fips = "203.0.113.1, 203.0.113.2"`,
			spec.Document{"k8s_master_fips": list{"203.0.113.1", "203.0.113.2"}}, "each master the next address"},
		"an address on a private host": {`k8s_nodes = { a = { floating_ip = false, reserved_floating_ip = "203.0.113.1" } }`,
			spec.Document{"k8s_nodes": object{"a": object{"floating_ip": "false"}}}, "k8s_nodes.a.reserved_floating_ip is left out"},
		"addresses never attached": {"number_of_k8s_nodes = 1\nnode_root_volume_size_in_gb = 20", nil, "makes those hosts public"},
		"image_uuid beats image_master": {"image_uuid = \"u\"\nimage_master = \"m\"",
			spec.Document{"image_uuid": "u", "image_master": nil}, "image_uuid outranks it"},
		"an empty image_uuid does not": {"image_uuid = \"\"\nimage_master = \"m\"", spec.Document{"image_uuid": nil, "image_master": "m"}, ""},
		"an existing network": {"use_existing_network = true\nuse_neutron = \"0\"\nsubnet_cidr = \"10.9.0.0/24\"",
			spec.Document{"use_neutron": "false", "network_name": "internal", "subnet_cidr": nil}, "subnet_cidr is left out"},
		"an existing network with use_neutron": {"use_existing_network = \"true\"\nrouter_id = \"r\"",
			spec.Document{"use_existing_network": "true", "router_id": nil}, "also made Terraform create a network"},
		"use_neutron alone": {"use_neutron = 0", spec.Document{"use_neutron": "false"}, "reads as use_existing_network"},
		"a rule's default prefix": {"bastion_allowed_ports_ipv6 = [{ port_range_min = 53, port_range_max = 53 }]",
			spec.Document{"bastion_allowed_ports_ipv6": list{object{"port_range_min": "53", "port_range_max": "53", "remote_ip_prefix": "::/0"}}},
			"bastion_allowed_ports_ipv6[0] has no remote_ip_prefix"},
		"an empty list stays closed":      {"master_allowed_remote_ips = []", spec.Document{"master_allowed_remote_ips": list{}}, ""},
		"nothing opens for absent hosts":  {"", spec.Document{"bastion_allowed_remote_ips": nil, "worker_allowed_ports": nil}, ""},
		"port security is kept, if given": {`port_security_enabled = "false"`, spec.Document{"port_security_enabled": "false"}, ""},
		"null":                            {"router_id = null", spec.Document{"router_id": nil}, ""},
		"null for a default":              {"number_of_etcd = null", spec.Document{"number_of_etcd": nil}, "number_of_etcd is null or empty"},
		"a slip":                          {`k8s_master_fip = ["203.0.113.1"]`, spec.Document{"k8s_master_fip": nil}, "line 1: k8s_master_fip is not a variable of kubespray's Terraform (the nearest is k8s_master_fips)"},
		"a slip in a host":                {`k8s_nodes = { a = { flavour = "f" } }`, spec.Document{"k8s_nodes": object{"a": object{}}}, "the nearest key is flavor"},
		"one of Berth's own":              {`network_mtu = 1400`, spec.Document{"network_mtu": nil}, "meant nothing to kubespray's Terraform"},
		"a placeholder":                   {`external_net = "<UUID>"`, spec.Document{"external_net": "<UUID>"}, `external_net is "<UUID>", which looks like a placeholder`},
		"a placeholder in a list":         {`k8s_allowed_remote_ips = ["x.x.x.x/x"]`, nil, `k8s_allowed_remote_ips[0] is "x.x.x.x/x", which looks`},
		"what Berth refuses":              {"number_of_gfs_nodes_no_floating_ip = 2", nil, "correct this before running Berth: number_of_gfs_nodes_no_floating_ip"},
	} {
		t.Run(name, func(t *testing.T) {
			groupVars, warnings := mustConvert(t, "a.tfvars", oneMaster(test.source))
			document, err := spec.ParseYAML([]byte(groupVars))
			if err != nil {
				t.Fatal(err)
			}
			for variable, want := range test.want {
				if !reflect.DeepEqual(document[variable], want) {
					t.Errorf("%s is %#v, not %#v", variable, document[variable], want)
				}
			}
			if !strings.Contains(warnings, test.warning) || test.warning == "" && strings.Contains(warnings, "left out") {
				t.Errorf("want %q in:\n%s", test.warning, warnings)
			}
			if !strings.Contains(name, "placeholder") && !strings.Contains(name, "refuses") {
				load(t, groupVars)
			}
		})
	}
}

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"yes": `"yes"`, "24.10": `"24.10"`, "010": `"010"`, "~": `"~"`, "1:30": `"1:30"`, "${var.x}": `"${var.x}"`,
		"{{ 1 + 1 }}": `!unsafe "{{ 1 + 1 }}"`, "{% if %}": `!unsafe "{% if %}"`, "a{# b #}": `!unsafe "a{# b #}"`,
	} {
		source, err := json.Marshal(object{"image": text})
		if err != nil {
			t.Fatal(err)
		}
		groupVars, _ := mustConvert(t, "a.tfvars.json", string(source))
		if !strings.Contains(groupVars, "\nimage: "+want+"\n") || load(t, groupVars).Hosts[0].Image.Value != text {
			t.Errorf("%s became:\n%s", text, groupVars)
		}
	}
}

func TestUnknownValuesAreNeverShown(t *testing.T) {
	groupVars, warnings := mustConvert(t, "a.tfvars", "password = \"hunter2\"\nk8s_nodes = { a = { token = \"hunter2\" } }")
	if strings.Contains(groupVars+warnings, "hunter2") || !strings.Contains(warnings, "password") {
		t.Errorf("%s%s", groupVars, warnings)
	}
}

func TestUnreadable(t *testing.T) {
	for source, want := range map[string]string{
		"":                                  "a.tfvars sets no variable",
		"image = \"a\"\nssh_user = \"b":     "a.tfvars:2",
		"image = \"a\"\nimage = \"b\"":      "already set at a.tfvars:1",
		"image = var.other":                 "Variables not allowed",
		"k8s_nodes {\n}":                    "Blocks are not allowed",
		"image = [\"a\"]":                   "a.tfvars:1: image must be a single value",
		"k8s_nodes = [\"a\"]":               "k8s_nodes must be a map",
		"k8s_masters = { a = { etcd = 2 }}": `k8s_masters.a.etcd must be true or false, not "2"`,
		"\nnumber_of_etcd = 1.5":            `a.tfvars:2: number_of_etcd must be a whole number, not "1.5"`,
		"image = 1e99999999":                "too many digits",
		"image = \"\xe9\"":                  "not UTF-8",

		"image = " + strings.Repeat("[", 1<<20):       "which is the limit",
		"image = " + strings.Repeat("[", maxBrackets): "a.tfvars:1",
	} {
		if _, _, err := Convert("a.tfvars", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}

func TestBerthHasEveryVariable(t *testing.T) {
	for _, v := range variables {
		i := slices.IndexFunc(spec.Options(), func(o spec.Option) bool { return o.Name == v.name && o.GroupVar != "" })
		if i < 0 {
			t.Errorf("%s is not an option", v.name)
		}
	}
}

func TestKubesprayHasNoOtherVariable(t *testing.T) {
	kubespray := os.Getenv("KUBESPRAY_DIR")
	if kubespray == "" {
		t.Skip("KUBESPRAY_DIR is not set")
	}
	declared := regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllStringSubmatch(readFile(t, filepath.Join(kubespray, "contrib/terraform/openstack/variables.tf")), -1)
	for _, match := range declared {
		if !slices.Contains(needless, match[1]) && !slices.ContainsFunc(variables, func(v variable) bool { return v.name == match[1] }) {
			t.Errorf("%s is unknown here", match[1])
		}
	}
	if known := len(variables) + len(needless); known != len(declared) {
		t.Errorf("%d variables are known here, and kubespray declares %d", known, len(declared))
	}
}
