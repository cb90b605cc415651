package spec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"strings"

	"go.yaml.in/yaml/v3"

	"berth/internal/slice"
)

// AddTo returns user data that also gives the server the keys after the first, for which Nova's keypair has no room.
// The user's own data goes in unchanged, as one part of a MIME message, which is how cloud-init takes several.
func (k Keys) AddTo(userData string) (string, error) {
	if len(k.All) < 2 {
		return userData, nil
	}
	if strings.HasPrefix(strings.TrimSpace(userData), "{") {
		return "", errors.New("there are several SSH keys, which go into cloud-init's user data, but user_data is JSON, as for Ignition; " +
			"give Berth one key, and list the others in user_data")
	}
	config, err := yaml.Marshal(map[string]any{
		"ssh_authorized_keys": slice.Map(k.All[1:], func(key PublicKey) string { return key.Text }),
		"merge_how":           "dict(no_replace,recurse_list)+list(append)", // beside any keys in the user's part
	})
	if err != nil {
		return "", err
	}
	combined := "#cloud-config\n" + string(config)
	if strings.TrimSpace(userData) != "" {
		if combined, err = multipartUserData(userData, combined); err != nil {
			return "", err
		}
	}
	if len(combined) > maxUserData {
		return "", fmt.Errorf("user_data and the SSH keys have %d bytes together, and Nova takes %d at most", len(combined), maxUserData)
	}
	return combined, nil
}

func multipartUserData(documents ...string) (string, error) {
	var body strings.Builder
	writer := multipart.NewWriter(&body)
	for _, document := range documents {
		// cloud-init tells the type of a text/plain part by its first line, as it does for a lone document.
		header := textproto.MIMEHeader{"Content-Type": {`text/plain; charset="utf-8"`}, "Content-Transfer-Encoding": {"base64"}}
		content := []byte(base64.StdEncoding.EncodeToString([]byte(document)))
		if message, err := mail.ReadMessage(strings.NewReader(document)); err == nil && message.Header.Get("MIME-Version") != "" {
			header = textproto.MIMEHeader(message.Header)
			content, _ = io.ReadAll(message.Body) // from memory
		}
		part, err := writer.CreatePart(header)
		if err == nil {
			_, err = part.Write(content)
		}
		if err != nil {
			return "", err
		}
	}
	err := writer.Close()
	return fmt.Sprintf("Content-Type: multipart/mixed; boundary=%q\r\nMIME-Version: 1.0\r\n\r\n%s", writer.Boundary(), body.String()), err
}
