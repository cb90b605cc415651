package cloud

import (
	"strconv"
	"strings"

	"berth/internal/spec"
)

// The keys in this file are stored in users' clouds, so every later release must still read them.

// A Record is what is stored with a server, so that the inventory needs only the cloud.
type Record struct {
	Host            string
	Order           int      // its place in the inventory
	Etcd            int      // the number in its etcd member name; 0 if it is no member
	Groups          []string // in the inventory
	SSHUser         string
	AccessIP        bool
	CloudController bool
	IP, VIP         string   // to ask for again if its port or the load balancer is deleted
	AddressPairs    []string // those on its port that are ours

	// The rest is fixed when the server is built or adopted, and is empty if unknown.
	Image, UserData string   // the ID and the digest that it was built with
	Keys            []string // fingerprints of the SSH keys that it was built with
	ServerGroup     string   // the key of the group that it joined
	Replacement     bool     // it was built because replace_hosts named the host
	KeepsEndpoint   bool     // the cluster was adopted with a load balancer, and its hosts reach the API as they did before
}

// maxRecordedKeys is as many fingerprints as fit into a value of Nova's metadata.
const maxRecordedKeys = 19

// Metadata spells the record as Nova stores it. The keys without a prefix are the ones that kubespray's Terraform writes.
func (r Record) Metadata() map[string]string {
	flag := map[bool]string{false: "0", true: "1"}
	rareFlag := map[bool]string{true: "1"} // an empty value is not stored
	return map[string]string{
		keyHost:                  r.Host,
		"berth_order":            strconv.Itoa(r.Order),
		"berth_etcd":             strconv.Itoa(r.Etcd),
		"kubespray_groups":       strings.Join(r.Groups, ","),
		"ssh_user":               r.SSHUser,
		"use_access_ip":          flag[r.AccessIP],
		"berth_cloud_controller": flag[r.CloudController],
		"berth_ip":               r.IP,
		"berth_vip":              r.VIP,
		"berth_address_pairs":    strings.Join(r.AddressPairs, ","),
		"berth_image":            r.Image,
		"berth_user_data":        r.UserData,
		"berth_keys":             strings.Join(r.Keys[:min(len(r.Keys), maxRecordedKeys)], ","),
		"berth_server_group":     r.ServerGroup,
		"berth_replacement":      rareFlag[r.Replacement],
		"berth_keeps_endpoint":   rareFlag[r.KeepsEndpoint],
	}
}

// Record reads the server's metadata.
func (s Server) Record() Record {
	m := s.Metadata
	host := m[keyHost]
	if !spec.HostName.MatchString(host) {
		host = s.Name
	}
	return Record{
		Host:            host,
		Order:           storedNumber(m["berth_order"]),
		Etcd:            storedNumber(m["berth_etcd"]),
		Groups:          storedList(m["kubespray_groups"]),
		SSHUser:         m["ssh_user"],
		AccessIP:        m["use_access_ip"] == "1",
		CloudController: m["berth_cloud_controller"] == "1",
		IP:              m["berth_ip"],
		VIP:             m["berth_vip"],
		AddressPairs:    storedList(m["berth_address_pairs"]),
		Image:           m["berth_image"],
		UserData:        m["berth_user_data"],
		Keys:            storedList(m["berth_keys"]),
		ServerGroup:     m["berth_server_group"],
		Replacement:     m["berth_replacement"] == "1",
		KeepsEndpoint:   m["berth_keeps_endpoint"] == "1",
	}
}

func storedNumber(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func storedList(text string) []string {
	if text == "" {
		return nil
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
