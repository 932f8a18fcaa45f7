package ratelimit

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strconv"
	"time"
)

// middlewareTimeout bounds a request's wait, since its context seldom has a deadline.
const middlewareTimeout = 2 * time.Second

// Middleware counts each request for the client that the function names, and
// answers 429 with Retry-After when that client is at its limit. It sets the headers
// RateLimit-Limit, RateLimit-Remaining and RateLimit-Reset, the last being the
// seconds until more requests are allowed. Where several limiters are nested, the
// headers describe the one that has the fewest requests left.
//
// A nil function names a client by the IP address of its connection, or for IPv6
// by the /64 network, which one host commonly has to itself.
//
// If the backend fails, or has not answered within two seconds or by the end of the
// request's context, the request does not pass. The answer is 503 with Retry-After,
// and the cause goes only to [Options.Logger].
func (l *Limiter) Middleware(client func(*http.Request) string) func(http.Handler) http.Handler {
	if client == nil {
		client = peerAddress
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name := client(r)
			a, err := within(r.Context(), middlewareTimeout, l.backend, func(ctx context.Context) (answer, error) {
				return l.ask(ctx, name, request{weight: 1, needsReset: true})
			})
			if err != nil {
				if !errors.Is(r.Context().Err(), context.Canceled) { // a client that hangs up is no failure
					l.failures.add(r.Context(), err)
				}
				refuse(w, http.StatusServiceUnavailable, time.Second)
				return
			}
			l.setHeaders(w.Header(), a)
			if !a.Allowed {
				refuse(w, http.StatusTooManyRequests, a.RetryAfter)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

func (l *Limiter) setHeaders(header http.Header, a answer) {
	if outer, err := strconv.Atoi(header.Get("RateLimit-Remaining")); err == nil && outer < a.Remaining {
		return
	}
	header.Set("RateLimit-Limit", strconv.Itoa(l.capacity))
	header.Set("RateLimit-Remaining", strconv.Itoa(a.Remaining))
	header.Set("RateLimit-Reset", seconds(a.reset))
}

func refuse(w http.ResponseWriter, status int, retryAfter time.Duration) {
	w.Header().Set("Retry-After", seconds(retryAfter))
	http.Error(w, http.StatusText(status), status)
}

// seconds rounds a positive duration up, so that a client never comes back early.
func seconds(d time.Duration) string { return strconv.FormatInt(int64((d-1)/time.Second)+1, 10) }

func peerAddress(r *http.Request) string {
	addr, err := netip.ParseAddr(r.RemoteAddr) // as a middleware for proxies leaves it
	if err != nil {
		withPort, err := netip.ParseAddrPort(r.RemoteAddr)
		if err != nil {
			return r.RemoteAddr
		}
		addr = withPort.Addr()
	}
	if addr = addr.Unmap(); addr.Is4() {
		return addr.String()
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}
