package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
)

const (
	passwordVariable = "WILT_PASSWORD"
	maxPassword      = 512
)

// readPassword returns the one line in the file at path, or without a path the
// environment's password, which may be empty.
func readPassword(path string) (string, error) {
	if path == "" {
		return os.Getenv(passwordVariable), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()

	var password string
	for lines := newLineReader(f, maxPassword); ; {
		switch line, err := lines.next(); {
		case errors.Is(err, io.EOF) && password == "":
			return "", fmt.Errorf("password file %s is empty", path)
		case errors.Is(err, io.EOF):
			return password, nil
		case err != nil:
			return "", fmt.Errorf("password file %s: %w", path, err)
		case line != "" && password != "":
			return "", fmt.Errorf("password file %s has more than one line", path)
		case line != "":
			password = line
		}
	}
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
