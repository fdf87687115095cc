#include "profile/short_names.h"

#include "check.h"

/* Each pair is a name and its short form among the others. */
static void check_together(const char *const (*pairs)[2], size_t count)
{
	SCOPED(arena) arena = { 0 };
	const char **names = arena_allocate(&arena, count, sizeof(*names));

	for (size_t i = 0; i < count; i++)
		names[i] = pairs[i][0];
	shorten_names(names, count, &arena);
	for (size_t i = 0; i < count; i++)
		CHECK_TEXT(names[i], pairs[i][1]);
}

TEST(short_names_drop_arguments_parameters_and_return_types)
{
	static const char *const pairs[][2] = {
		{ "Lexer::next(int) const &", "Lexer::next" },
		{ "std::vector<int, std::allocator<int> >::size() const", "std::vector::size" },
		{ "unsigned long const& std::max<unsigned long>(unsigned long const&)",
		  "std::max" },
		{ "(anonymous namespace)::run(void (*)(int))", "(anonymous namespace)::run" },
		{ "Less<int>::operator()(int, int) const", "Less::operator()" },
		{ "bool operator< <Point>(Point, Point)", "operator<" },
		{ "Log& Log::operator<< <int>(int)", "Log::operator<<" },
		{ "Handle<Node>::operator->() const", "Handle::operator->" },
		{ "operator new[](unsigned long)", "operator new[]" },
		{ "Handle<Node>::operator bool() const", "Handle::operator bool" },
		{ "void call<&(Point::operator>(Point))>()", "call" },
		{ "auto serve(int)::{lambda(auto:1)#2}::operator()<int>(int) const",
		  "serve::{lambda#2}::operator()" },
		{ "decltype (({parm#1}.size)()) length<Text>(Text)", "length" },
		{ "void pick<((1)>(2))>()", "pick" },
		{ "name[abi:cxx11](int) [clone .cold]", "name [clone .cold]" },
		{ "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop",
		  "<alloc::vec::Vec as core::ops::Drop>::drop" },
		{ "core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place" },
		{ "main.(*List[go.shape.[]int]).Push", "main.(*List).Push" },
		{ "java.util.HashMap.get(java.lang.Object)", "java.util.HashMap.get" },
	};

	check_together(pairs, COUNT_OF(pairs));
}

TEST(short_names_keep_brackets_that_are_part_of_a_name)
{
	static const char *const kept[] = {
		"<module>",	 "outer.<locals>.inner",
		"App.<init>",	 "LApp;::<clinit>",
		"Array#<<",	 "Integer#<=>",
		"[kernel]",	 "block (2 levels) in App#run",
		"run (a.py:12)", "core::str::<impl str>::trim",
		"cut<int",	 "main.(*Server).Serve",
	};
	SCOPED(arena) arena = { 0 };
	const char **names = arena_copy(&arena, kept, sizeof(kept));

	shorten_names(names, COUNT_OF(kept), &arena);
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		CHECK_TEXT(names[i], kept[i]);
}

TEST(short_names_keep_what_tells_functions_apart)
{
	static const char *const pairs[][2] = {
		{ "add(std::vector<int, std::allocator<int> >&)", "add(std::vector&)" },
		{ "add(double)", "add(double)" },
		{ "List<int>::size() const", "List::size() const" },
		{ "List<int>::size()", "List::size()" },
		{ "void Pool<Node<int> >::grow<8>(long)", "Pool<Node>::grow<8>" },
		{ "void Pool<Edge<int> >::grow<8>(long)", "Pool<Edge>::grow<8>" },
		{ "void sort<Iterator<Box<Apple> > >(int)", "sort<..Apple..>" },
		{ "void sort<Iterator<Box<Apricot> > >(int)", "sort<..Apricot..>" },
		{ "sort", "sort" },
		{ "void swap<Box<int&> >(long)", "swap<..int..>" },
		{ "void swap<Box<int*> >(long)", "swap<..int..>#2" },
	};

	check_together(pairs, COUNT_OF(pairs));
}
