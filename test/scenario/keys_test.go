package scenario

import (
	"crypto/ed25519"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "berth/test/harness"

	"golang.org/x/crypto/ssh"
)

func ownKey(e *Env) string {
	text, _ := os.ReadFile(filepath.Join(e.Home, ".ssh/id_ed25519.pub"))
	return strings.TrimSpace(string(text))
}

func newKey() string {
	public, _, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewPublicKey(public)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func keypairOf(e *Env, host string) string {
	return e.Get(Keypairs, e.Named(Servers, host).Str("key_name")).Str("public_key")
}

func TestColleagueCannotAddAHostThatOnlyTheirKeyOpens(t *testing.T) {
	e := simulated(t)
	e.Run(Cluster()).Changes()
	founder, colleague := ownKey(e), newKey()
	e.WriteFile(".ssh/id_ed25519.pub", colleague)
	e.Run(Cluster()).ChangesNothing()
	e.Run(withWorkers(1)).Refuses(master1, "ssh_public_keys")
	e.Run(withWorkers(1, "ssh_public_keys", list(colleague), "_ansible_check_mode", true)).Changes().Warns(master1, "none of these SSH keys")

	grown := converge(t, e, withWorkers(1, "ssh_public_keys", list(founder+" founder@laptop", colleague)))
	equal(t, "the keypair", keypairOf(e, worker1), colleague)
	contains(t, "the user data", userData(grown, worker1), "#cloud-config\n", "ssh_authorized_keys", founder)

	// The founder's key alone now opens every host, and so is enough for one more.
	e.WriteFile(".ssh/id_ed25519.pub", founder)
	converge(t, e, withWorkers(2))
}

func TestEveryKeyInTheFileGoesInBesideTheUsersOwnData(t *testing.T) {
	e := simulated(t)
	const script = "#!/bin/sh\necho é\n"
	first, second := newKey(), newKey()
	in := Cluster("public_key_path", e.WriteFile("team.pub", "# the team\r\n"+first+" a\r\n\r\n"+second+" b\r\n"), "user_data", script)
	built := converge(t, e, in)
	equal(t, "the keypair", keypairOf(e, master1), first)

	message, err := mail.ReadMessage(strings.NewReader(userData(built, master1)))
	built.Require(err == nil, "a MIME message")
	_, parameters, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
	reader := multipart.NewReader(message.Body, parameters["boundary"])
	var parts []string
	for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
		text, _ := io.ReadAll(base64.NewDecoder(base64.StdEncoding, part))
		parts = append(parts, string(text))
	}
	built.Require(len(parts) == 2 && parts[0] == script && strings.Contains(parts[1], second), "the script and the second key, not %q", parts)
}

func TestKeysThatCannotBeGivenAreRefused(t *testing.T) {
	e := simulated(t)
	private, _ := os.ReadFile(filepath.Join(e.Home, ".ssh/id_ed25519"))
	leaked := e.Run(Cluster("ssh_public_keys", list(string(private)))).Refuses("ssh_public_keys[0]", ".pub")
	leaked.Require(!strings.Contains(leaked.Stdout, strings.Split(string(private), "\n")[1][:20]), "no private key in the output")
	e.Run(Cluster("public_key_path", e.WriteFile("cut.pub", newKey()+"\n"+newKey()[:40]))).Refuses("line 2")
	e.Run(Cluster("ssh_public_keys", list(`from="192.0.2.1" `+newKey()))).Refuses("options")
	e.Run(Cluster("ssh_public_keys", list(newKey()), "user_data", `{"ignition": {"version": "3.3.0"}}`)).Refuses("Ignition")
}
