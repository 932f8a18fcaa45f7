package command

func getrange(db database, args []string) (Reply, error) {
	first, err := parseInt(args[2])
	if err != nil {
		return Reply{}, err
	}
	last, err := parseInt(args[3])
	if err != nil {
		return Reply{}, err
	}
	text, err := db.Get(args[1])
	if first < 0 && first > last {
		return Bulk(""), unlessNotFound(err)
	}
	length := int64(len(text))
	fromStart := func(index int64) int64 {
		if index < 0 {
			return max(length+index, 0)
		}
		return index
	}
	end := min(fromStart(last), length-1) + 1
	return Bulk(text[min(fromStart(first), end):end]), unlessNotFound(err)
}
