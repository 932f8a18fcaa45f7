package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
)

// drainTimeout is how long clients get to take their last replies.
const drainTimeout = 5 * time.Second

func serve(ctx context.Context, opts options, std console) error {
	password, err := readPassword(opts.passwordFile)
	if err != nil {
		return err
	}
	if opts.user != "" && password == "" {
		return fmt.Errorf("--user needs a password: set %s or use --password-file", passwordVariable)
	}
	secure, err := loadTLS(opts.tlsCert, opts.tlsKey)
	if err != nil {
		return err
	}
	addr, err := listenAddress(opts.addr, password)
	if err != nil {
		return err
	}
	return withInstance(ctx, opts, func(ctx context.Context, in *instance) error {
		log := slog.New(slog.NewTextHandler(std.err, nil))
		srv, err := server.New(in.store, server.Options{
			User: opts.user, Password: password, Cluster: opts.cluster, ReadOnly: opts.readOnly,
			Rows: in.commands(), Sections: in.sections(), Scripts: lua.Interpreter{Logger: log}, Logger: log,
		})
		if err != nil {
			return err
		}
		defer srv.Close() // No command may run after the last save.
		listener, err := net.Listen("tcp", addr.String())
		if err != nil {
			return err
		}
		if secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		log.Info("listening", "addr", listener.Addr().String())
		served := make(chan error, 1)
		go func() { served <- srv.Serve(listener) }()

		for {
			select {
			case <-in.saveDue(opts.saveEvery):
				if err := in.save(); err != nil {
					log.Error("cannot save", "error", err)
				}
			case err := <-served:
				return err
			case <-ctx.Done():
				drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
				defer cancel()
				if srv.Shutdown(drain) != nil {
					log.Warn("cut off clients that did not take their replies")
				}
				return nil
			}
		}
	})
}

// saveDue fires after the pause, or never if there are no periodic saves.
func (in *instance) saveDue(pause time.Duration) <-chan time.Time {
	if in.file == nil || pause == 0 {
		return nil
	}
	return time.After(pause)
}
