package cloud

import (
	"berth/internal/slice"
	"berth/internal/spec"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// These literals are in users' clouds. Add to them; never change them.
func TestFormatV1StillOpens(t *testing.T) {
	c := &Client{cluster: "prod.eu", project: "p1"}
	for got, want := range map[string]string{
		c.marker():                           "berth/v1 cluster=prod.eu",
		c.slotMarker("prod.eu-k8s-master-1"): "berth/v1 cluster=prod.eu slot=prod.eu-k8s-master-1",
		c.serverGroupPrefix():                "berth:prod.eu:",
		c.keypairPrefix():                    "berth-prod_eu-p1-",
		lockPrefix:                           "berth-lock:",
		VolumeRequest{"h", "i", "ssd", "nova", 5}.recipe(): "i 5 nova ssd",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	stored := map[string]string{
		"berth": "berth/v1 cluster=prod.eu", "berth_host": "prod.eu-k8s-master-1", "berth_order": "2", "berth_etcd": "1",
		"kubespray_groups": "etcd,kube_control_plane", "ssh_user": "debian", "use_access_ip": "0", "berth_cloud_controller": "1",
		"berth_ip": "10.0.0.5", "berth_vip": "10.0.0.9", "berth_address_pairs": "10.233.0.0/18,10.233.64.0/18",
		"berth_image": "i", "berth_user_data": "e3b0c44298fc",
	}
	record := Record{
		Host: "prod.eu-k8s-master-1", Order: 2, Etcd: 1, Groups: []string{"etcd", "kube_control_plane"}, SSHUser: "debian", CloudController: true,
		IP: "10.0.0.5", VIP: "10.0.0.9", AddressPairs: []string{"10.233.0.0/18", "10.233.64.0/18"}, Image: "i", UserData: "e3b0c44298fc",
	}
	if got := (Server{Metadata: stored}).Record(); !reflect.DeepEqual(got, record) {
		t.Errorf("read %+v", got)
	}
	if got := c.metadata(record, nil); !maps.Equal(got, stored) {
		t.Errorf("wrote %v", got)
	}
}

// These literals are in users' clouds too.
func TestFormatV2StillOpens(t *testing.T) {
	c := &Client{cluster: "prod.eu", project: "p1"}
	note := func(line string) Note { return Note{Port{Meta: Meta{Name: line}}} }
	identity := Identity{Host: "m", ServerID: "s", Order: 2, Etcd: 3, IP: "10.0.0.5"}
	claim := NewClaims("g", []Rule{{ID: "11111111-a"}, {ID: "22222222-b"}})[0]
	for line, want := range map[string]interface{ Text() string }{
		"berth:host m": Identity{Host: "m"},
		"berth:host m server=s order=2 etcd=3 ip=10.0.0.5": identity,
		"berth:attached m volume=v":                        Attachment{"m", "volume", "v"},
		"berth:attached m port=fa:16:3e:00:00:01":          Attachment{"m", "port", "fa:16:3e:00:00:01"},
		"berth:address m ip=203.0.113.1 port=p":            Tenure{"m", "203.0.113.1", "p"},
		"berth:rules g 11111111,22222222":                  claim,
	} {
		n := note(line)
		read := slices.ContainsFunc([]any{n.Identity(), n.Attachment(), n.Tenure(), n.Claim()}, func(got any) bool {
			value := reflect.ValueOf(got)
			return !value.IsNil() && reflect.DeepEqual(value.Elem().Interface(), want)
		})
		if want.Text() != line || !read {
			t.Errorf("%q: wrote %q; read as it was: %t", line, want.Text(), read)
		}
	}

	lines := []string{"berth:setting api_port=8443", "berth:setting certificate=stored", "berth:setting certificate.1=k8s.example.com"}
	names := spec.CertificateNames{Given: true, Names: []string{"k8s.example.com"}}
	if got := SettingLines(&spec.Cluster{APIPort: 8443, CertificateNames: names}); !slices.Equal(got, lines) {
		t.Errorf("wrote %q", got)
	}
	if got := (&Snapshot{Notes: slice.Map(lines, note)}).Settings(); !reflect.DeepEqual(got, Settings{APIPort: 8443, CertificateNames: names}) {
		t.Errorf("read %+v", got)
	}

	if !(Volume{Metadata: map[string]string{"berth_booted": "1"}}).Booted() {
		t.Error("a booted volume passes for blank")
	}
	const rule = "berth/v2 cluster=prod.eu key=prod.eu-k8s"
	if c.ruleMarker("prod.eu-k8s") != rule || (Rule{Description: rule}).MadeFor("prod.eu") != "prod.eu-k8s" {
		t.Errorf("a rule's marker is %q", c.ruleMarker("prod.eu-k8s"))
	}
	stored := map[string]string{"berth_keys": "a,b", "berth_server_group": "master", "berth_replacement": "1", "berth_keeps_endpoint": "1"}
	record := Record{Keys: []string{"a", "b"}, ServerGroup: "master", Replacement: true, KeepsEndpoint: true}
	if got := (Server{Metadata: stored}).Record(); !reflect.DeepEqual(got, record) {
		t.Errorf("read %+v", got)
	}
}

func TestOnlyAVolumeThatHoldsItsOwnIDIsProvenOurs(t *testing.T) {
	const inV1, inV2 = "berth/v1 cluster=prod", "berth/v2 cluster=prod"
	c := &Client{cluster: "prod"}
	for _, v := range []struct {
		description, marker, key, value string
		want                            Proof
	}{
		{inV2, inV1, "berth_volume_id", "own", Signed},
		{"edited", inV1, "berth_volume_id", "own", Signed},
		{inV2, inV1, "berth_volume_id", "another", Foreign},
		{inV2, "berth/v1 cluster=prod-2", "berth_volume_id", "own", Foreign},
		{inV2, inV1, "", "", Blank},
		{inV2, inV1, "src_backup_id", "b", Foreign},
		{inV1, inV1, "", "", Unproven},
	} {
		volume := Volume{ID: "own", Description: v.description, Metadata: map[string]string{"berth": v.marker, v.key: v.value}}
		if c.recogniseVolume(&volume); volume.Proof != v.want {
			t.Errorf("%+v: got %d", v, volume.Proof)
		}
	}
}

func TestRemarkAfterAMarkerChangesNothingInIt(t *testing.T) {
	name := rapid.StringMatching(`[a-z0-9]([a-z0-9.-]{0,10}[a-z0-9])?`)
	remark := rapid.StringMatching(`([.,;]?( [ -~]{0,20})?)`)
	for seed := range 300 {
		c, owner := &Client{cluster: name.Example(seed)}, name.Example(seed+1000)
		want := mark{version: v1, cluster: c.cluster, slot: owner}
		if text := c.slotMarker(owner) + remark.Example(seed); readMark(text) != want {
			t.Errorf("%q gave %+v", text, readMark(text))
		}
	}
}

func TestOnlyTheExactMarkerInOurProjectIsOurs(t *testing.T) {
	c := &Client{cluster: "prod", project: "p1"}
	for m, want := range map[Meta]bool{
		{Description: "berth/v1 cluster=prod", Project: "p1"}:        true,
		{Description: "berth/v1 cluster=prod slot=x", Project: "p1"}: true,
		{Description: "berth/v1 cluster=prod", Project: "p2"}:        false,
		{Description: "berth/v1 cluster=prod-2", Project: "p1"}:      false,
		{Description: "berth/v1 cluster=PROD", Project: "p1"}:        false,
		{Description: "berth/v1 cluster=prod.eu", Project: "p1"}:     false,
		{Description: "berth/v1 cluster=prod.EU", Project: "p1"}:     false,
		{Description: "berth/v1 cluster=prod-old_", Project: "p1"}:   false,
		{Description: "was berth/v1 cluster=prod", Project: "p1"}:    false,
		{Description: "berth/v2 cluster=prod", Project: "p1"}:        false,
		{Project: "p1"}: false,
	} {
		if c.recognise(&m); m.Ours != want {
			t.Errorf("%+v", m)
		}
	}
}

func TestAServerNeverBootedOnlyIfNovaSaysSo(t *testing.T) {
	for body, want := range map[string]bool{
		`{"status": "ERROR", "OS-SRV-USG:launched_at": null}`:         true,
		`{"status": "ERROR", "OS-SRV-USG:launched_at": "2026-01-01"}`: false,
		`{"status": "BUILD", "OS-SRV-USG:launched_at": null}`:         false,
		`{"status": "ERROR"}`: false,
	} {
		var server Server
		if err := json.Unmarshal([]byte(body), &server); err != nil || server.NeverBooted() != want {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestNoRequestCarriesAnEmptyID(t *testing.T) {
	s := (&Client{}).newService("Neutron", "http://127.0.0.1:1")
	for name, request := range map[string]struct {
		endpoint
		body fields
	}{
		"path":      {s.at("ports", ""), nil},
		"filter":    {s.at("ports").where("device_id", ""), nil},
		"no filter": {s.at("ports").where("device_id"), nil},
		"body":      {s.at("floatingips"), Target{IP: "10.0.0.5"}.fields()},
	} {
		if _, err := request.once(t.Context(), "POST", request.body); !errors.Is(err, errEmptyID) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
