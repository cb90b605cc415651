package cloud

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"testing"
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

func TestOnlyTheExactMarkerInOurProjectIsOurs(t *testing.T) {
	c := &Client{cluster: "prod", project: "p1"}
	for m, want := range map[Meta]bool{
		{Description: "berth/v1 cluster=prod", Project: "p1"}:        true,
		{Description: "berth/v1 cluster=prod slot=x", Project: "p1"}: true,
		{Description: "berth/v1 cluster=prod", Project: "p2"}:        false,
		{Description: "berth/v1 cluster=prod-2", Project: "p1"}:      false,
		{Description: "berth/v1 cluster=PROD", Project: "p1"}:        false,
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
