//! The kind and tables of each SQL statement.

#![expect(clippy::wildcard_enum_match_arm, reason = "the parser's enums are another crate's")]

use std::{collections::BTreeSet, ops::ControlFlow, thread};

use serde::Serialize;
use sqlparser::{
    ast::{self, Expr, ObjectName, Select, TableFactor, Visit, Visitor},
    dialect::GenericDialect,
    parser::Parser,
    tokenizer::{Token, Tokenizer, Whitespace},
};

use super::Facts;

/// A chain of operators nests once for each, and the parser's own limit does not count those.
const MAX_TOKENS: usize = 5000;
const MAX_NESTING: usize = 24;
/// Enough to walk and drop the longest chain in a debug build. Only what is used takes memory.
const STACK_BYTES: usize = 256 << 20;
/// Databases disagree on where a string or a comment with one of these ends, or run the comment.
const AMBIGUOUS: &[&str] = &["\\'", "\\\"", "/*!", "/*M!", "\0"];
/// SQL Server needs no semicolon before these, where the parser would read an alias.
const VERBS: &str = "alter checkpoint commit create dbcc delete deny drop exec execute grant insert \
    kill merge reconfigure restore revoke rollback shutdown truncate update use waitfor";

#[derive(Debug, Clone, Default, Serialize)]
pub struct Statement {
    /// Its keyword in lower case, such as `delete`.
    pub kind: String,
    pub tables: BTreeSet<String>,
    pub functions: BTreeSet<String>,
    /// An update or a delete has no `WHERE`, or one that names no column.
    pub missing_where: bool,
}

pub fn add(facts: &mut Facts, text: &str) {
    let parsed = thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES);
        parser.spawn_scoped(scope, || parse(text)).ok()?.join().ok()
    });
    match parsed.unwrap_or(Err("SQL that the parser failed on")) {
        Ok(statements) => facts.statements = statements,
        Err(kind) => facts.doubt(kind, ""),
    }
    if let Some(marks) = AMBIGUOUS.iter().find(|marks| text.contains(**marks)) {
        facts.doubt("SQL that databases read in different ways", marks);
    }
}

fn parse(text: &str) -> Result<Vec<Statement>, &'static str> {
    let unreadable = "SQL that does not parse";
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize().map_err(|_| unreadable)?;
    if tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))).count() > MAX_TOKENS {
        return Err("SQL of over 5,000 tokens");
    }
    // A database that ends a string or a comment elsewhere would find another statement there.
    if tokens.iter().filter(|it| **it == Token::SemiColon).count() != text.matches(';').count() {
        return Err("a semicolon within a string or a comment");
    }
    // MySQL reads `--1` as two signs.
    let is_sum = |token: &Token| match token {
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
            comment.starts_with(|it: char| !it.is_whitespace())
        }
        _ => false,
    };
    if tokens.iter().any(is_sum) {
        return Err("a comment with no space after its dashes");
    }
    let has_verb = tokens.iter().any(|token| match token {
        Token::Word(word) if word.quote_style.is_none() => {
            VERBS.split(' ').any(|verb| verb.eq_ignore_ascii_case(&word.value))
        }
        _ => false,
    });
    let mut parser =
        Parser::new(&GenericDialect).with_recursion_limit(MAX_NESTING).with_tokens(tokens);
    let statements = parser.parse_statements().map_err(|_| unreadable)?;
    if statements.is_empty() || parser.peek_token().token != Token::EOF {
        return Err(unreadable);
    }
    let mut walk = Walk::default();
    let _ = statements.visit(&mut walk);
    if has_verb && walk.found.iter().all(|it| ["select", "explain", "show"].contains(&&*it.kind)) {
        return Err("a query that holds the verb of another statement");
    }
    Ok(walk.found)
}

/// A statement within another, as in `WITH gone AS (DELETE …)`, is listed by itself.
#[derive(Default)]
struct Walk {
    found: Vec<Statement>,
    /// The positions of the statements that the walk is within.
    open: Vec<usize>,
    has_column: bool,
}

impl Walk {
    fn change(&mut self, change: impl FnOnce(&mut Statement)) -> ControlFlow<()> {
        if let Some(&position) = self.open.last() {
            change(&mut self.found[position]);
        }
        ControlFlow::Continue(())
    }
}

impl Visitor for Walk {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &ast::Statement) -> ControlFlow<()> {
        let mut found = Statement::default();
        let kind = match statement {
            ast::Statement::Query(_) => "select".to_owned(),
            ast::Statement::Delete(delete) => {
                found.missing_where = !names_a_column(delete.selection.as_ref());
                "delete".to_owned()
            }
            ast::Statement::Update(update) => {
                found.missing_where = !names_a_column(update.selection.as_ref());
                "update".to_owned()
            }
            ast::Statement::Drop { names, .. } => {
                found.tables.extend(names.iter().map(name_of));
                "drop".to_owned()
            }
            other => other.to_string().chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        self.open.push(self.found.len());
        self.found.push(Statement { kind: kind.to_lowercase(), ..found });
        ControlFlow::Continue(())
    }

    fn post_visit_statement(&mut self, _: &ast::Statement) -> ControlFlow<()> {
        self.open.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.change(|statement| {
            if select.into.is_some() {
                "create".clone_into(&mut statement.kind);
            }
        })
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        self.change(|statement| statement.tables.extend([name_of(name)]))
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        let (TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. }) =
            factor
        else {
            return ControlFlow::Continue(());
        };
        self.change(|statement| statement.functions.extend([name_of(name)]))
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        self.has_column |= matches!(expression, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
        let Expr::Function(function) = expression else { return ControlFlow::Continue(()) };
        self.change(|statement| statement.functions.extend([name_of(&function.name)]))
    }
}

fn names_a_column(condition: Option<&Expr>) -> bool {
    let mut walk = Walk::default();
    let _ = condition.map(|condition| condition.visit(&mut walk));
    walk.has_column
}

/// In lower case and without quotes, so that no rule misses for a spelling.
fn name_of(name: &ObjectName) -> String {
    name.to_string().replace(['"', '`', '[', ']'], "").to_lowercase()
}
