//! Constraints as people write them, such as `M0 <= R1*mu1 + R2*mu2 <= M1`.

use crate::{Constraint, Number, Polynomial};

const LONGEST: usize = 256 << 10;
const DEEPEST: usize = 64;
const MOST_DEGREE: usize = 8;
/// Once multiplied out: the terms, the bits of a coefficient, and all the terms that are made on the way.
const MOST_TERMS: usize = 20_000;
const MOST_BITS: usize = 1024;
const MOST_WORK: usize = 200_000;

const AT_MOST: [&str; 2] = ["<=", "≤"];
const AT_LEAST: [&str; 2] = [">=", "≥"];
const MINUS: [&str; 3] = ["-", "−", "–"];

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("column {column}: {cause}")]
pub struct ParseError {
    /// In characters, from 1.
    pub column: usize,
    pub cause: String,
}

/// What a name stands for, a constant or a variable, or else why it stands for nothing.
type Names<'a> = &'a mut dyn FnMut(&str) -> Result<Polynomial, String>;

/// One for each comparison in the text. Their coefficients are decimals.
pub fn parse_constraints(text: &str, names: Names<'_>) -> Result<Vec<Constraint>, ParseError> {
    let mut parser = Parser::new(text, names)?;
    let (mut constraints, mut left) = (Vec::new(), parser.sum(0)?);
    while let Some((sign, strict)) = parser.comparison()? {
        let (at, right) = (parser.place(), parser.sum(0)?);
        left.add(parser.scale(right.clone(), &Number::from(-1), at)?);
        let decimalizer = Number::common_denominator(left.terms().map(|term| term.1));
        let factor = (Number::from(sign) / &decimalizer).decimalizer() * Number::from(sign);
        constraints.push(Constraint { polynomial: parser.scale(left, &factor, at)?, strict });
        left = right;
    }
    parser.finish()?;
    if constraints.is_empty() { Err(parser.error(text.len(), "expected <, <=, > or >=")) } else { Ok(constraints) }
}

pub fn parse_expression(text: &str, names: Names<'_>) -> Result<Polynomial, ParseError> {
    let mut parser = Parser::new(text, names)?;
    parser.sum(0).and_then(|sum| parser.finish().map(|()| sum))
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: Names<'a>,
    work: usize,
}

type Parsed = Result<Polynomial, ParseError>;

impl<'a> Parser<'a> {
    fn new(text: &'a str, names: Names<'a>) -> Result<Self, ParseError> {
        let parser = Self { text, rest: text, names, work: 0 };
        if text.len() > LONGEST { Err(parser.error(0, "it may be at most 256 KiB long")) } else { Ok(parser) }
    }

    fn error(&self, at: usize, cause: impl ToString) -> ParseError {
        ParseError { column: self.text[..at].chars().count() + 1, cause: cause.to_string() }
    }

    /// Where the next word starts.
    fn place(&mut self) -> usize {
        self.rest = self.rest.trim_start();
        self.text.len() - self.rest.len()
    }

    fn take(&mut self, symbols: &[&str]) -> bool {
        self.place();
        symbols.iter().find_map(|symbol| self.rest.strip_prefix(symbol)).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let (word, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn unexpected(&mut self, expected: &str) -> ParseError {
        let at = self.place();
        let found = self.rest.chars().next().map_or("the end".to_owned(), |c| format!("`{}`", c.escape_debug()));
        let hint = match self.rest.chars().next() {
            Some(',') => "; a decimal has a point, and each constraint is an item of its own",
            Some(c) if c.is_alphanumeric() || c == '(' => "; a product is written with `*`",
            _ => "",
        };
        self.error(at, format!("expected {expected}, and found {found}{hint}"))
    }

    fn finish(&mut self) -> Result<(), ParseError> {
        if self.place() == self.text.len() { Ok(()) } else { Err(self.unexpected("an operator")) }
    }

    /// The sign of the left side less the right, and whether they must differ.
    fn comparison(&mut self) -> Result<Option<(i64, bool)>, ParseError> {
        let at = self.place();
        if self.take(&["=", "!=", "<>", "≠"]) {
            return Err(self.error(at, "the comparisons are <, <=, > and >=; an equation leaves no host any room"));
        }
        let all = [(&AT_MOST[..], -1, false), (&AT_LEAST, 1, false), (&["<"], -1, true), (&[">"], 1, true)];
        Ok(all.into_iter().find(|(symbols, ..)| self.take(symbols)).map(|(_, sign, strict)| (sign, strict)))
    }

    fn sum(&mut self, depth: usize) -> Parsed {
        let mut sum = self.product(depth)?;
        // A minus is left for the next factor.
        while self.take(&["+"]) || MINUS.iter().any(|minus| self.rest.starts_with(minus)) {
            let (at, addend) = (self.place(), self.product(depth)?);
            let monomials: Vec<_> = addend.terms().map(|(monomial, _)| monomial.to_vec()).collect();
            self.spend(monomials.len(), at)?;
            sum.add(addend);
            self.limit(sum.terms().len(), monomials.iter().map(|monomial| sum.coefficient(monomial).bits()), at)?;
        }
        Ok(sum)
    }

    fn product(&mut self, depth: usize) -> Parsed {
        let mut product = self.factor(depth)?;
        loop {
            let at = self.place();
            product = if self.take(&["*", "×", "·"]) {
                self.factor(depth).and_then(|factor| self.multiply(&product, &factor, at))?
            } else if self.take(&["/"]) {
                let divisor = self.factor(depth)?;
                match (divisor.degree(), divisor.coefficient(&[])) {
                    (1.., _) => return Err(self.error(at, "only a constant can divide; multiply both sides instead")),
                    (0, divisor) if divisor.is_zero() => return Err(self.error(at, "this divides by zero")),
                    (0, divisor) => self.scale(product, &(Number::ONE / divisor), at)?,
                }
            } else {
                return Ok(product);
            };
        }
    }

    /// `-x^2` is `-(x^2)`.
    fn factor(&mut self, depth: usize) -> Parsed {
        let at = self.place();
        if depth > DEEPEST {
            return Err(self.error(at, format!("parentheses and signs may nest {DEEPEST} deep")));
        } else if self.take(&MINUS) {
            return self.factor(depth + 1).and_then(|factor| self.scale(factor, &Number::from(-1), at));
        } else if self.take(&["+"]) {
            return self.factor(depth + 1);
        }
        let base = self.atom(depth)?;
        if !self.take(&["^", "**"]) {
            return Ok(base);
        }
        let at = self.place();
        let power = self.take_while(|c| c.is_ascii_digit() || c == '.').parse::<u8>();
        let power = power.map_err(|_| self.error(at, "a power is a whole number from 0 to 255, in digits"))?;
        (0..power).try_fold(Polynomial::constant(Number::ONE), |product, _| self.multiply(&product, &base, at))
    }

    fn atom(&mut self, depth: usize) -> Parsed {
        let at = self.place();
        if self.take(&["("]) {
            let inner = self.sum(depth + 1)?;
            return if self.take(&[")"]) { Ok(inner) } else { Err(self.unexpected("an operator or `)`")) };
        }
        let atom = if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
            (self.names)(name)
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let mut last = ' ';
            let is_part = |c: char| {
                let is_signed = matches!((std::mem::replace(&mut last, c), c), ('e' | 'E', '+' | '-'));
                c.is_ascii_digit() || matches!(c, '.' | 'e' | 'E') || is_signed
            };
            self.take_while(is_part).parse().map(Polynomial::constant)
        } else {
            return Err(self.unexpected("a number, a name or `(`"));
        };
        let atom = atom.map_err(|cause| self.error(at, cause))?;
        self.limited(atom, at)
    }

    fn scale(&mut self, polynomial: Polynomial, factor: &Number, at: usize) -> Parsed {
        self.limit(0, [factor.bits()].into_iter(), at)?;
        self.multiply(&polynomial, &Polynomial::constant(factor.clone()), at)
    }

    fn multiply(&mut self, left: &Polynomial, right: &Polynomial, at: usize) -> Parsed {
        if left.degree() + right.degree() > MOST_DEGREE {
            return Err(self.error(at, format!("the degree may be at most {MOST_DEGREE}")));
        }
        self.spend(left.terms().len() * right.terms().len(), at)?;
        self.limited(left.times(right), at)
    }

    fn spend(&mut self, terms: usize, at: usize) -> Result<(), ParseError> {
        self.work += terms;
        self.limit(if self.work > MOST_WORK { usize::MAX } else { 0 }, [].into_iter(), at)
    }

    fn limited(&self, polynomial: Polynomial, at: usize) -> Parsed {
        self.limit(polynomial.terms().len(), polynomial.terms().map(|term| term.1.bits()), at)?;
        Ok(polynomial)
    }

    fn limit(&self, terms: usize, mut bits: impl Iterator<Item = usize>, at: usize) -> Result<(), ParseError> {
        if terms > MOST_TERMS {
            Err(self.error(at, format!("multiplied out it may have {MOST_TERMS} terms, and {MOST_WORK} on the way")))
        } else if bits.any(|bits| bits > MOST_BITS) {
            Err(self.error(at, "a number here would have over 300 digits"))
        } else {
            Ok(())
        }
    }
}
