package harness

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// This file gives tests a cluster in format v1, and the release that stores that format.

// v1Commit is the last commit that writes format v1.
const v1Commit = "9fe473f"

// v1Recording is every write with which that commit builds V1Cluster. Never edit it: it stands for what users have stored.
//
//go:embed testdata/v1.json
var v1Recording []byte

// V1Cluster is the input of the recorded cluster.
func V1Cluster() Input {
	return Cluster(
		"number_of_k8s_masters", 3, "master_server_group_policy", "soft-anti-affinity", "k8s_master_loadbalancer_enabled", true,
		"number_of_k8s_nodes_no_floating_ip", 1, "node_root_volume_size_in_gb", 10,
	)
}

// A recordedWrite has, in place of each ID and address, a word such as <3.0>: the first that the fourth write's reply gave.
type recordedWrite struct {
	Method string          `json:"method"`
	Path   string          `json:"path"`
	Body   json.RawMessage `json:"body"`
}

// BuildV1 replays the recording, and returns the cluster's input.
func (e *Env) BuildV1() Input {
	e.t.Helper()
	var writes []recordedWrite
	check(e.t, json.Unmarshal(v1Recording, &writes))
	words := e.stockWords()
	for i, write := range writes {
		fill := strings.NewReplacer(words...)
		var body Object
		check(e.t, json.Unmarshal([]byte(fill.Replace(string(write.Body))), &body))
		words = append(words, wordsOf(i, e.Must(write.Method, fill.Replace(write.Path), body))...)
		if !strings.HasPrefix(write.Path, "/network") {
			e.Settle()
		}
	}
	return V1Cluster()
}

// RecordV1 has the release build V1Cluster, and returns the recording.
func (e *Env) RecordV1() []byte {
	e.t.Helper()
	var writes []recordedWrite
	var mutex sync.Mutex
	words := e.stockWords()
	e.Always(Request.IsWrite, func(x *Exchange) {
		mutex.Lock()
		defer mutex.Unlock()
		if x.Method == http.MethodDelete || strings.Contains(string(x.Body), "berth-lock:") {
			return
		}
		var reply Object
		_ = json.Unmarshal(x.Commit().Body.Bytes(), &reply) // some have no body
		writes = append(writes, recordedWrite{x.Method, blank(x.Path, words), []byte(blank(string(x.Body), words))})
		words = append(words, wordsOf(len(writes)-1, reply)...)
	})
	e.RunV1(V1Cluster()).Changes()
	var recording strings.Builder
	encoder := json.NewEncoder(&recording)
	encoder.SetEscapeHTML(false)
	for _, write := range writes {
		check(e.t, encoder.Encode(write))
	}
	return []byte("[\n" + strings.ReplaceAll(strings.TrimSpace(recording.String()), "\n", ",\n") + "\n]\n")
}

// stockWords returns pairs of word and value for what the cloud and the machine have from the start.
func (e *Env) stockWords() []string {
	_, public := sshKey()
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(public))
	check(e.t, err)
	digest := sha256.Sum256(key.Marshal())
	return []string{
		"<project>", e.ProjectID, "<public>", e.PublicNetwork(), "<image>", e.Named(Images, "ubuntu-24.04").ID(),
		"<key>", strings.TrimSpace(public), "<fingerprint>", fmt.Sprintf("%x", digest[:6]),
	}
}

// wordsOf returns pairs of word and value for what the cloud chose in its reply to the nth write.
func wordsOf(n int, reply Object) (words []string) {
	for key := range reply { // there is one
		for _, made := range append(reply.Objs(key), reply.Obj(key)) {
			values := []string{made.ID(), made.Str("vip_address"), made.Str("vip_port_id"), made.Str("floating_ip_address")}
			for _, fixed := range slices.Concat(made.Objs("fixed_ips"), made.Obj("external_gateway_info").Objs("external_fixed_ips")) {
				values = append(values, fixed.Str("ip_address"))
			}
			for _, value := range values {
				if value != "" {
					words = append(words, fmt.Sprintf("<%d.%d>", n, len(words)/2), value)
				}
			}
		}
	}
	return words
}

// blank puts words in place of their values.
func blank(text string, words []string) string {
	var pairs []string
	for pair := range slices.Chunk(words, 2) {
		for _, end := range []string{`"`, "/", "-", " "} { // so that 10.0.0.1 is not found in 10.0.0.10
			pairs = append(pairs, pair[1]+end, pair[0]+end)
		}
	}
	return strings.TrimSuffix(strings.NewReplacer(pairs...).Replace(text+" "), " ")
}

// RunV1 is Run with the release that stores format v1. The test is skipped where there is no history to build that from.
func (e *Env) RunV1(in Input) *Result {
	e.t.Helper()
	if exec.Command("git", "-C", Root(), "cat-file", "-e", v1Commit).Run() != nil {
		e.t.Skip("needs the commit ", v1Commit)
	}
	path, err := buildV1()
	check(e.t, err)
	return e.StartProgram(in.String(), path).Wait()
}

var v1BuildDir string

var buildV1 = sync.OnceValues(func() (path string, err error) {
	if v1BuildDir, err = os.MkdirTemp("", "berth-v1-"); err != nil {
		return "", err
	}
	const script = `git -C "$1" archive "$2" cmd internal go.mod go.sum | tar -x && go build -buildvcs=false -trimpath -o berth ./cmd/berth`
	command := exec.Command("sh", "-c", script, "sh", Root(), v1Commit)
	command.Dir = v1BuildDir
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", v1Commit, err, output)
	}
	return filepath.Join(v1BuildDir, "berth"), nil
})
