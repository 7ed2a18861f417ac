//! A bank with bugs that can be switched on. It knows nothing of HTTP, so it also runs in process.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use statewalk::value::Decimal;
use statewalk::{Json, json};

/// A planted bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// A delete answers 204, and keeps the account.
    DeleteDoesNothing,
    /// A deleted account's balance comes back with the next account of that name.
    BalanceSurvivesRecreation,
    /// A delete takes every account with it.
    DeleteRemovesAll,
    /// Creating an account that exists answers 409, and empties it.
    CreateResetsBalance,
    /// A deposit to a missing account opens one.
    DepositCreatesAccount,
    /// A withdrawal is allowed whenever there is any money at all.
    Overdraft,
    /// Withdrawing the whole balance is refused.
    ExactWithdrawalRefused,
    /// A refused withdrawal takes what there is.
    RefusedWithdrawalCharges,
    /// A read is cached, and a withdrawal forgets to drop the cached value.
    StaleRead,
    /// A deposit that repeats the previous call is taken for a retry, and replays that one too.
    DoubleApplyOnRetry,
    /// Deposits and withdrawals let go of the lock between reading and writing.
    LostUpdate,
    /// Creation lets go of the lock between looking and inserting.
    DuplicateCreate,
}

impl Bug {
    /// Every bug.
    pub const ALL: [Bug; 12] = [
        Bug::DeleteDoesNothing,
        Bug::BalanceSurvivesRecreation,
        Bug::DeleteRemovesAll,
        Bug::CreateResetsBalance,
        Bug::DepositCreatesAccount,
        Bug::Overdraft,
        Bug::ExactWithdrawalRefused,
        Bug::RefusedWithdrawalCharges,
        Bug::StaleRead,
        Bug::DoubleApplyOnRetry,
        Bug::LostUpdate,
        Bug::DuplicateCreate,
    ];

    /// Its name in `BANK_BUG`.
    pub fn name(self) -> &'static str {
        match self {
            Bug::DeleteDoesNothing => "delete-does-nothing",
            Bug::BalanceSurvivesRecreation => "balance-survives-recreation",
            Bug::DeleteRemovesAll => "delete-removes-all",
            Bug::CreateResetsBalance => "create-resets-balance",
            Bug::DepositCreatesAccount => "deposit-creates-account",
            Bug::Overdraft => "overdraft",
            Bug::ExactWithdrawalRefused => "exact-withdrawal-refused",
            Bug::RefusedWithdrawalCharges => "refused-withdrawal-charges",
            Bug::StaleRead => "stale-read",
            Bug::DoubleApplyOnRetry => "double-apply-on-retry",
            Bug::LostUpdate => "lost-update",
            Bug::DuplicateCreate => "duplicate-create",
        }
    }
}

/// The bank. Any number of threads may call it at once.
pub struct Bank {
    bug: Option<Bug>,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    balances: HashMap<String, Decimal>,
    closed: HashMap<String, Decimal>,
    cache: HashMap<String, Decimal>,
    /// The previous call, if it was a deposit.
    last_deposit: Option<(String, Decimal)>,
}

type Locked<'a> = MutexGuard<'a, Books>;

impl Bank {
    /// An empty bank.
    pub fn new(bug: Option<Bug>) -> Bank {
        Bank { bug, books: Mutex::default() }
    }

    /// Forgets everything.
    pub fn reset(&self) {
        *self.lock() = Books::default();
    }

    /// Answers a call of the bank contract with `{"status", "body"}`.
    pub fn call(&self, operation: &str, request: &Json) -> Json {
        let account = request.get("accountId").and_then(Json::as_str);
        let amount = request.get("amount").and_then(Json::as_decimal);
        let mut books = self.lock();
        let last_deposit = books.last_deposit.take();
        let result = match (operation, account, amount) {
            ("CreateAccount", Some(account), _) => self.create(books, account),
            ("GetBalance", Some(account), _) => self.read(books, account),
            ("Deposit", Some(account), Some(amount)) => {
                books.last_deposit = Some((account.to_owned(), amount));
                let is_retry = books.last_deposit == last_deposit;
                let is_doubled = is_retry && self.has(Bug::DoubleApplyOnRetry);
                self.deposit(books, account, if is_doubled { amount + amount } else { amount })
            }
            ("Withdraw", Some(account), Some(amount)) => self.withdraw(books, account, amount),
            ("DeleteAccount", Some(account), _) => Err(self.delete(books, account)),
            _ => Err(422),
        };
        match result {
            Ok((status, balance)) => {
                let body = Json::Object([("balance", balance.into())].into_iter().collect());
                Json::Object([("body", body), ("status", status.into())].into_iter().collect())
            }
            Err(status) => json!({ "status": status }),
        }
    }

    fn create<'a>(&'a self, mut books: Locked<'a>, account: &str) -> Reply {
        if let Some(balance) = books.balances.get_mut(account) {
            if self.has(Bug::CreateResetsBalance) {
                *balance = Decimal::ZERO;
            }
            return Err(409);
        }
        books = self.let_go_if(Bug::DuplicateCreate, books);
        let old = books.closed.remove(account).filter(|_| self.has(Bug::BalanceSurvivesRecreation));
        books.balances.insert(account.to_owned(), old.unwrap_or_default());
        Ok((201, Decimal::ZERO))
    }

    fn read(&self, mut books: Locked, account: &str) -> Reply {
        let mut balance = *books.balances.get(account).ok_or(404)?;
        if self.has(Bug::StaleRead) {
            balance = *books.cache.entry(account.to_owned()).or_insert(balance);
        }
        Ok((200, balance))
    }

    fn deposit<'a>(&'a self, mut books: Locked<'a>, account: &str, amount: Decimal) -> Reply {
        let opened = self.has(Bug::DepositCreatesAccount).then_some(Decimal::ZERO);
        let balance = books.balances.get(account).copied().or(opened).ok_or(404)?;
        books.cache.remove(account);
        self.write(books, account, balance.checked_add(amount).ok_or(422)?)
    }

    fn withdraw<'a>(&'a self, mut books: Locked<'a>, account: &str, amount: Decimal) -> Reply {
        let balance = *books.balances.get(account).ok_or(404)?;
        let is_covered = match self.bug {
            Some(Bug::Overdraft) => balance > Decimal::ZERO,
            Some(Bug::ExactWithdrawalRefused) => balance > amount,
            _ => balance >= amount,
        };
        if is_covered {
            return self.write(books, account, balance.checked_sub(amount).ok_or(422)?);
        }
        if self.has(Bug::RefusedWithdrawalCharges) {
            books.balances.insert(account.to_owned(), Decimal::ZERO);
        }
        Err(400)
    }

    fn write<'a>(&'a self, books: Locked<'a>, account: &str, balance: Decimal) -> Reply {
        self.let_go_if(Bug::LostUpdate, books).balances.insert(account.to_owned(), balance);
        Ok((200, balance))
    }

    fn delete(&self, mut books: Locked, account: &str) -> i32 {
        let Some(&balance) = books.balances.get(account) else { return 404 };
        match self.bug {
            Some(Bug::DeleteDoesNothing) => {}
            Some(Bug::DeleteRemovesAll) => books.balances.clear(),
            _ => drop(books.balances.remove(account)),
        }
        books.cache.remove(account);
        books.closed.insert(account.to_owned(), balance);
        204
    }

    /// With `bug`, other calls get in here, for about as long as a trip to a database takes.
    fn let_go_if<'a>(&'a self, bug: Bug, books: Locked<'a>) -> Locked<'a> {
        if !self.has(bug) {
            return books;
        }
        drop(books);
        std::thread::sleep(Duration::from_millis(1));
        self.lock()
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    fn lock(&self) -> Locked<'_> {
        self.books.lock().expect("no call panics")
    }
}

/// A status with a balance, or a status alone.
type Reply = Result<(i32, Decimal), i32>;
