#include "frontend/syntax/grammar.h"

#include <algorithm>

#include "frontend/program/vocabulary.h"
#include "frontend/syntax/combinators.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;
using Exprs = std::vector<Expr>;
using Names = std::vector<Name>;
using Binders = std::vector<Binder>;
using Statements = std::vector<Statement>;

// Tokens.

constexpr TokenParser name{{}, "a name", [](const Token& t) { return t.kind == Token::Kind::Name; }};
constexpr TokenParser type_name{{}, "a type, such as `f32[M, 3]`", name.test};
constexpr TokenParser member_name{{}, "a member's position, such as `0`", name.test};
constexpr TokenParser integer{{}, "", [](const Token& t) { return t.kind == Token::Kind::Integer; }};
constexpr TokenParser number{{}, "", [](const Token& t) { return integer.test(t) || t.kind == Token::Kind::Float; }};
constexpr TokenParser word{{}, "", [](const Token& t) {
                             return name.test(t) || t.kind == Token::Kind::String || t.is("true") || t.is("false");
                           }};
constexpr TokenParser dim_word{{}, "", [](const Token& t) { return t.spelling == "dim"; }};
constexpr TokenParser import_word{{}, "", [](const Token& t) { return t.spelling == "import"; }};
constexpr TokenParser from_word{{}, "`from`", [](const Token& t) { return t.spelling == "from"; }};
constexpr TokenParser path{{}, "a path in quotes", [](const Token& t) { return t.kind == Token::Kind::String; }};
constexpr TokenParser prefix_operator{{}, "", [](const Token& t) { return t.is("-") || t.is("!") || t.is("~"); }};
constexpr TokenParser binary_operator{
    {}, "", [](const Token& t) { return t.kind == Token::Kind::Symbol && find_binary(t.spelling) != nullptr; }};
constexpr TokenParser question_mark{{}, "", [](const Token& t) { return t.is("?"); }};
constexpr TokenParser terminator{{}, "", [](const Token& t) { return t.is_terminator(); }};
constexpr TokenParser line_end{{}, "", [](const Token& t) { return t.kind == Token::Kind::LineEnd; }};

constexpr auto at_end = ahead([](Cursor t) { return end_of_statement(t) == t; }, "the end of the statement");
constexpr auto at_call = ahead([](Cursor t) { return name.test(t[0]) && t[1].is("("); });
constexpr auto at_label = ahead([](Cursor t) { return name.test(t[0]) && t[1].is("="); });
constexpr auto at_inout = ahead([](Cursor t) { return t[0].spelling == "inout" && name.test(t[1]); });
constexpr auto at_negative_number = ahead([](Cursor t) { return t[0].is("-") && number.test(t[1]); });
constexpr auto no_stray_index =
    ahead([](Cursor t) { return t->is("]") || !(t[-1].is("[") || t[-1].is(",")); }, kBinder);

// Actions.

constexpr auto assign = with([](auto& value, auto&& part) { value = std::forward<decltype(part)>(part); });
constexpr auto append = with([](auto& value, auto&& part) { value.push_back(std::forward<decltype(part)>(part)); });
constexpr auto append_name = with([](Names& value, Cursor token) { value.push_back(name_of(token)); });
constexpr auto set_name = with([](auto& value, Cursor token) { value.name = name_of(token); });
constexpr auto set_word = with([](Expr& value, Cursor token) { value.word = name_of(token); });
constexpr auto set_type = with([](auto& value, Type type) { value.type = std::move(type); });
constexpr auto set_binders = with([](auto& value, Binders list) { value.binders = std::move(list); });
constexpr auto set_value = with([](Statement& value, Expr expr) { value.value = std::move(expr); });
constexpr auto add_operand = with([](auto& value, Expr operand) { value.operands.push_back(std::move(operand)); });
constexpr auto add_bound = with([](Binder& value, Expr bound) { value.bounds.push_back(std::move(bound)); });
constexpr auto set_arguments = with(add_arguments);

constexpr auto become(Kind kind) {
  return [kind](auto& context) { x3::_val(context).kind = kind; };
}

constexpr auto wrap_in(Kind kind) {
  return [kind](auto& context) { wrap(x3::_val(context), kind); };
}

constexpr auto add_operator = with([](Chain& chain, Cursor op) {
  if (chain.operators.size() == kMaxChain) throw too_long(op->span);
  chain.operators.push_back(op);
});

/// Suffixes are counted as they come, so that too many never become a tree.
constexpr auto count_suffix = [](auto& context) { check_suffixes(x3::_val(context)); };

/// `item, item, ...`, with an optional comma at the end.
constexpr auto listing(const auto& item) { return -(item >> *(","_t >> item) >> -","_t); }

// Rules. A rule's name is what an error says was expected.

constexpr x3::rule<struct ExpressionRule, Expr> expression = "an expression";
constexpr x3::rule<struct ConditionalRule, Chain> conditional = "an expression";
constexpr x3::rule<struct BinaryRule, Expr> binary = "an expression";
constexpr x3::rule<struct InfixRule, Chain> infix = "an expression";
constexpr x3::rule<struct PrefixedRule, Chain> prefixed = "an expression";
constexpr x3::rule<struct UnaryRule, Expr> unary = "an expression";
constexpr x3::rule<struct PostfixRule, Expr> postfix = "an expression";
constexpr x3::rule<struct PrimaryRule, Expr> primary = "an expression";
constexpr x3::rule<struct SubscriptRule, Expr> subscript = "an index";
constexpr x3::rule<struct SlicePartRule, Expr> slice_part = "an index";
constexpr x3::rule<struct ArgumentsRule, Arguments> arguments = "`(`";
constexpr x3::rule<struct BinderRule, Binder> binder = kBinder;
constexpr x3::rule<struct BindersRule, Binders> binders = "`[`";
constexpr x3::rule<struct BlockRule, Expr> block = "`{`";
constexpr x3::rule<struct BranchRule, Expr> branch = "`if`";
constexpr x3::rule<struct OtherArmRule, Expr> other_arm = "`{` or `if`";
constexpr x3::rule<struct TypeRule, Type> type = "a type, such as `f32[M, 3]`";
constexpr x3::rule<struct NamesRule, Names> names = "a name";
constexpr x3::rule<struct BindingRule, Statement> binding = "a name";
constexpr x3::rule<struct ItemRule, Statement> item = "a statement";
constexpr x3::rule<struct BracesRule, Braces> braces = "`{`";
constexpr x3::rule<struct ParameterRule, Port> parameter = "a parameter";
constexpr x3::rule<struct OutputRule, Port> output = "an output's name";
constexpr x3::rule<struct HelperRule, Helper> helper = "a name";
constexpr x3::rule<struct DefRule, Def> def = "a name";
constexpr x3::rule<struct ImportRule, Import> imported = "a name";
constexpr x3::rule<struct ScheduleRule, Schedule> schedule = "the name of a def";
constexpr x3::rule<struct DeclarationRule> declaration = "a declaration";

// Expressions.

constexpr auto expression_def = nested[conditional[with([](Expr& e, Chain c) { e = fold_conditional(std::move(c)); })]];

constexpr auto conditional_def = binary[add_operand] >>
                                 *(question_mark[add_operator] > expression[add_operand] > ":"_t > binary[add_operand]);

constexpr auto binary_def = infix[with([](Expr& e, Chain c) { e = fold_binary(std::move(c)); })];
constexpr auto infix_def = unary[add_operand] >> *(binary_operator[add_operator] > unary[add_operand]);

constexpr auto unary_def = prefixed[with([](Expr& e, Chain c) { e = fold_prefixes(std::move(c)); })];
constexpr auto prefixed_def =
    postfix[add_operand] | (+(!at_negative_number >> prefix_operator[add_operator]) > postfix[add_operand]);

constexpr auto index_suffix = "["_t[wrap_in(Kind::Index)] > listing(subscript[add_operand]) > closing("]");
constexpr auto member_suffix = integer[with([](Expr& e, Cursor position) {
  wrap(e, Kind::Member);
  e.whole = atom(position).whole;
})];
constexpr auto method_suffix =
    x3::expect[member_name[with([](Expr& e, Cursor verb) { begin_method(e, verb); })]] >> arguments[set_arguments];
constexpr auto postfix_def =
    primary[assign] >> *extended[index_suffix | ("."_t >> (member_suffix | method_suffix))][count_suffix];

constexpr auto slice_part_def = expression[assign] | x3::eps;
constexpr auto subscript_def =
    spanned[(expression[assign] | &":"_t) >> -(":"_t[wrap_in(Kind::Slice)] >> slice_part[add_operand] >>
                                               ((":"_t >> slice_part[add_operand]) |
                                                x3::attr(0)[with([](Expr& e, int) { e.operands.emplace_back(); })]))];

constexpr auto atom_of = with([](Expr& e, Cursor token) { e = atom(token); });
constexpr auto literal =
    number[atom_of] | word[atom_of] |
    (at_negative_number >> "-"_t >> number[with([](Expr& e, Cursor n) { e = negative_number(n); })]);
constexpr auto list = "["_t[become(Kind::List)] > listing(expression[add_operand]) > closing("]");
constexpr auto parenthesized = "("_t > expression[assign] >
                               -(","_t[wrap_in(Kind::Tuple)] >> listing(expression[add_operand])) > closing(")");
constexpr auto call = at_call[become(Kind::Call)] >> name[set_word] >> arguments[set_arguments];
constexpr auto over = name[set_word] >> binders[set_binders] >> arguments[set_arguments];
constexpr auto add_body = with([](Expr& loop, Expr body) {
  loop.labels.emplace_back();
  loop.operands.push_back(std::move(body));
});
constexpr auto loop = (ahead(starts_loop)[become(Kind::Loop)] >> over >> -line_end) > block[add_body];
constexpr auto reduction = ahead(starts_binders)[become(Kind::Over)] >> over;
constexpr auto primary_def =
    spanned[loop | reduction | call | literal | list | parenthesized | block[assign] | branch[assign]];

constexpr auto argument =
    (at_label >> name[with([](Arguments& a, Cursor label) { a.labels.push_back(name_of(label)); })] >> "="_t >>
     x3::expect[expression[with([](Arguments& a, Expr e) { a.values.push_back(std::move(e)); })]]) |
    expression[with([](Arguments& a, Expr e) {
      a.labels.emplace_back();
      a.values.push_back(std::move(e));
    })];
constexpr auto arguments_def = "("_t > listing(argument) > closing(")");

constexpr auto binder_def = name[set_name] >> -(":"_t > expression[add_bound] > -(".."_t > expression[add_bound]));
constexpr auto binders_def = "["_t > listing(binder[append]) > no_stray_index > closing("]");

constexpr auto block_def = spanned[braces[with([](Expr& e, Braces b) { e = make_block(std::move(b)); })]];
constexpr auto branch_def = spanned["if"_t[become(Kind::If)] > expression[add_operand] > -line_end >
                                    block[add_operand] > "else"_t > other_arm[add_operand]];
constexpr auto other_arm_def = block[assign] | nested[branch[assign]];

// Statements.

constexpr auto type_def =
    spanned[type_name[with([](Type& t, Cursor element) { t.element = element_type(element); })] >>
            -("["_t > listing(expression[with([](Type& t, Expr e) { t.shape.push_back(std::move(e)); })]) >
              closing("]"))];

constexpr auto names_def = ("("_t > name[append_name] > *(","_t >> name[append_name]) > -","_t > closing(")")) |
                           (name[append_name] >> *(","_t > name[append_name]));
constexpr auto binding_def = names[with([](Statement& s, Names n) { s.names = std::move(n); })] >
                             -binders[set_binders] > -(":"_t > type[set_type]) > "="_t > expression[set_value];
constexpr auto item_def = (ahead(starts_binding) > binding[assign]) | expression[set_value];

constexpr auto add_item = with([](Braces& b, Statement s) { b.items.push_back(std::move(s)); });
constexpr auto note_failures = [](auto& context) {
  x3::_val(context).is_whole = !state_of(context).reporter.has_errors();
};
constexpr auto braces_def =
    spanned["{"_t >> *terminator >> *(recovering[x3::expect[item[add_item]] > at_end] >> *terminator) >>
            "}"_t[note_failures]];

// Declarations.

constexpr auto state = name[with([](Port& p, Cursor) { p.is_state = true; })] > name[set_name] > ":"_t > type[set_type];
constexpr auto parameter_def = (at_inout >> state) | (name[set_name] > ":"_t > (dim_word | x3::expect[type[set_type]]));
constexpr auto output_def = name[set_name] >> -(":"_t > type[set_type]);

constexpr auto helper_def = name[set_name] > "("_t >
                            listing(name[with([](Helper& h, Cursor p) { h.parameters.push_back(name_of(p)); })]) >
                            closing(")") >
                            "="_t > expression[with([](Helper& h, Expr body) { h.body = std::move(body); })];

constexpr auto add_output = with([](Def& d, Port port) { d.outputs.push_back(std::move(port)); });
constexpr auto outputs = ("("_t > output[add_output] > *(","_t >> output[add_output]) > -","_t > closing(")")) |
                         x3::expect[output[add_output]];
constexpr auto if_stateful = [](auto& context) {
  x3::_pass(context) = std::ranges::any_of(x3::_val(context).parameters, &Port::is_state);
};
constexpr auto no_outputs = x3::eps[if_stateful] >> (&"{"_t | ("->"_t >> "("_t >> ")"_t));
constexpr auto def_def = name[set_name] > "("_t >
                         listing(parameter[with([](Def& d, Port p) { d.parameters.push_back(std::move(p)); })]) >
                         closing(")") > -line_end > (no_outputs | (x3::eps > "->"_t > outputs)) > -line_end
                         > braces[with([](Def& d, Braces b) { d.body = make_body(std::move(b)); })];

constexpr auto schedule_def = name[with([](Schedule& s, Cursor of) { s.def = name_of(of); })] > -line_end >
                              braces[with([](Schedule& s, Braces b) { s.directives = make_directives(std::move(b)); })];

constexpr auto imported_def = name[set_name] > from_word > path[with([](Import& i, Cursor p) { i.path = name_of(p); })];

constexpr auto declare(auto Program::* list) {
  return [list](auto& context) { (state_of(context).program.*list).push_back(std::move(x3::_attr(context))); };
}
constexpr auto declare_module = [](auto& context) { name_module(state_of(context).program, x3::_attr(context)); };

constexpr auto declaration_def =
    ("module"_t > name[declare_module]) | ("const"_t > binding[declare(&Program::constants)]) |
    ("fn"_t > helper[declare(&Program::helpers)]) | ("def"_t > def[declare(&Program::defs)]) |
    ("schedule"_t > schedule[declare(&Program::schedules)]) | (import_word > imported[declare(&Program::imports)]);

constexpr auto at_next =
    ahead([](Cursor t) { return t->starts_declaration() || end_of_statement(t) == t; }, "the end of the declaration");
constexpr auto file = *terminator >> *(recovering[x3::expect[declaration] > at_next] >> *terminator);

BOOST_SPIRIT_DEFINE(expression, conditional, binary, infix, prefixed, unary, postfix, primary, subscript, slice_part,
                    arguments, binder, binders, block, branch, other_arm, type, names, binding, item, braces, parameter,
                    output, helper, def, schedule, imported, declaration)

}  // namespace

void parse_declarations(const std::vector<Token>& tokens, Program& program, Reporter& reporter) {
  ParseState state{program, reporter};
  Cursor first = tokens.data();
  x3::parse(first, first + tokens.size(), x3::with<ParseState>(state)[file]);
}

}  // namespace tdsl::syntax
