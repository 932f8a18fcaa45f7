package transfer_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/transfer"
)

func must[T any](result T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return result
}

var newYear = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func ExampleCopy() {
	src := must(store.New(store.Options{}))
	defer src.Close()
	must(src.HSet("sessions", "ada", "token", expiry.At(newYear.Add(time.Millisecond))))

	dst := must(store.New(store.Options{})) // or remote.New(client)
	defer dst.Close()

	totals := must(transfer.Copy(context.Background(), dst, src, transfer.Options{}))
	fmt.Printf("%+v\n", totals)
	fmt.Println(must(dst.HTTL("sessions", "ada")).Deadline().UTC())
	// Output:
	// {Keys:1 Fields:1 Dropped:0}
	// 2100-01-01 00:00:00.001 +0000 UTC
}

func ExampleExport() {
	s := must(store.New(store.Options{}))
	defer s.Close()
	must(s.SetNX("greeting", "hello", expiry.At(newYear)))

	var snapshot, commands bytes.Buffer
	if err := s.Save(&snapshot); err != nil {
		log.Panic(err)
	}
	must(transfer.Export(context.Background(), &commands, &snapshot, transfer.Options{}))
	fmt.Println(strings.Fields(commands.String()))
	// Output:
	// [*5 $3 SET $8 greeting $5 hello $4 PXAT $13 4102444800000]
}
