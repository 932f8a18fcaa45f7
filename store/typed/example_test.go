package typed_test

import (
	"context"
	"fmt"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/typed"
)

func Example() {
	type User struct {
		Name   string
		Visits int
	}
	backend, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	ctx, users := context.Background(), typed.NewKeys[User](backend, nil)

	fmt.Println(users.GetOrLoad(ctx, "user:ada", func(context.Context) (User, expiry.When, error) {
		return User{Name: "Ada"}, expiry.After(time.Hour), nil // a database query
	}))
	fmt.Println(users.Update(ctx, "user:ada", expiry.Keep(), func(user User, _ bool) (User, error) {
		user.Visits++
		return user, nil
	}))
	fmt.Println(backend.Get("user:ada"))
	// Output:
	// {Ada 0} <nil>
	// {Ada 1} <nil>
	// {"Name":"Ada","Visits":1} <nil>
}
