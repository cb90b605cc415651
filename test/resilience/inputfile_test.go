package resilience

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"berth/test/harness"
)

func TestInputFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const plain = "cluster_name: demo\nimage: debian-12\nnumber_of_k8s_masters: 3\n" + withLB + ": true\nk8s_allowed_remote_ips:\n  - " + office + "\n"
	const asJSON = `{"cluster_name": "demo", "image": "debian-12", "number_of_k8s_masters": "3",` + "\n\t" +
		`"` + withLB + `": "True", "k8s_allowed_remote_ips": ["` + office + `"]}`
	windows := "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))

	e := harness.Simulated(t)
	e.Command("apply", "--yes", "-f", e.WriteFile("plain.yml", plain)).Succeeds()
	for name, text := range map[string]string{
		"notepad.yml":    windows,
		"powershell.yml": string(wide),
		"no-newline.yml": strings.TrimSpace(plain),
		"document.yml":   "# comment\n---\n" + plain + "...\n",
		"quoted.yml":     strings.NewReplacer(": 3", `: "3"`, ": true", ": 'yes'", ": demo", `: "demo"`).Replace(plain),
		"SHOUTED.YML":    strings.Replace(plain, "true", "TRUE", 1),
		"strings.json":   asJSON,
		"notepad.json":   "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
	} {
		e.Command("plan", "--detailed-exitcode", "-f", e.WriteFile(name, text)).Succeeds()
	}
	e.StartProgram("\ufeff"+asJSON+"\r\n", harness.Binary(t)).Wait().ChangesNothing()
}

func TestFolderIsReadWholeOrRefused(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.WriteFile("vars/all/berth.yml", "openstack_cluster_name: demo\nimage: debian-12\nflavor_k8s_master: m1.small\nnumber_of_k8s_masters: 1\n")
	e.WriteFile("vars/all/masters", "number_of_k8s_masters: 3\n")
	for _, ignored := range []string{".hidden.yml", "masters~", "z.yml.bak", "README.md"} {
		e.WriteFile("vars/all/"+ignored, "number_of_k8s_masters: 5\n")
	}
	e.Command("apply", "--yes", "-f", "~/vars/all").Succeeds()
	if servers := e.List(harness.Servers); len(servers) != 3 {
		t.Errorf("%d servers, want 3", len(servers))
	}
	e.Command("plan", "-f", "vars").Refuses("has the folder all", "group_vars/all")
	e.WriteFile("vars/all/vault", "$ANSIBLE_VAULT;1.1;AES256\n3132\n")
	e.Command("plan", "-f", "vars/all").Refuses("vault is encrypted")
}

func TestInputBeyondTheLimitsIsRefused(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(harness.Cluster("number_of_k8s_nodes", 1500, "number_of_k8s_nodes_no_floating_ip", 1500)).Refuses("2000")
	e.Command("plan", "-f", e.WriteFile("huge.yml", "cluster_name: demo\n#"+strings.Repeat("x", 5<<20))).Refuses("4 MiB")
}
