package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
)

const (
	passwordVariable = "WILT_PASSWORD"
	maxPassword      = 512
)

// readPassword returns the one line in the file at path, or without a path the
// environment's password, which may be empty.
func readPassword(path string) (password string, err error) {
	source := passwordVariable
	if path == "" {
		password = os.Getenv(passwordVariable)
	} else {
		source = "password file " + path
		password, err = readOneLine(path)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", source, err)
	case password != strings.TrimSpace(password): // It cannot be seen, and every client would get WRONGPASS.
		return "", fmt.Errorf("%s: the password begins or ends with a space, a tab or a line break; remove it", source)
	}
	return password, nil
}

// readOneLine skips blank lines.
func readOneLine(path string) (found string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err) // The caller names the path.
	}
	defer f.Close()
	for lines := newLineReader(f, maxPassword); ; {
		switch line, err := lines.next(); {
		case errors.Is(err, io.EOF) && found == "":
			return "", errors.New("it is empty, or has only spaces")
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return "", err
		case strings.TrimSpace(line) == "":
		case found != "":
			return "", errors.New("it has more than one line")
		default:
			found = line
		}
	}
}

// loadTLS returns nil if no certificate is named.
func loadTLS(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert %s and --tls-key %s: %w", certFile, keyFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// listenAddress resolves addr once, so that what is checked is what is bound.
func listenAddress(addr, password string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--addr takes HOST:PORT: %w", err)
	}
	if password == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, so it needs a password: set %s or use --password-file", addr, passwordVariable)
	}
	return resolved, nil
}
