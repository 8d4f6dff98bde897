//! The fixed words of a message, in each language.

use crate::model::diagnosis::Language;
use crate::model::{Alert, Kind, Reason};

/// For each language: the kind's name, what it means of its subject, and what its end means.
fn kind_phrases(kind: Kind) -> [[&'static str; 3]; 2] {
    match kind {
        Kind::Missed => [["missed", "missed a run", "is running again"], ["漏跑", "未按时运行", "已恢复运行"]],
        Kind::Slow => [["slow", "is slow", "is no longer slow"], ["变慢", "运行过慢", "耗时已恢复正常"]],
        Kind::Failing => [["failing", "is failing", "has succeeded again"], ["失败", "运行失败", "已恢复成功"]],
        Kind::ClockSkew => [
            ["clock skew", "has a wrong clock", "has the right time again"],
            ["时钟偏差", "时钟不准", "时钟已恢复正常"],
        ],
        Kind::PoolSaturated => [
            ["pool saturated", "has no free thread", "has a free thread again"],
            ["线程池占满", "没有空闲线程", "已有空闲线程"],
        ],
        Kind::Stuck => [["stuck", "is stuck", "is no longer stuck"], ["卡住", "卡住了", "已不再卡住"]],
        Kind::Overlap => {
            [["overlap", "overlapped itself", "no longer overlaps"], ["重叠", "前后两次运行重叠", "已不再重叠"]]
        }
        Kind::Duplicate => [
            ["duplicate", "ran on several hosts", "runs on one host again"],
            ["重复执行", "在多台主机上重复执行", "已恢复单机执行"],
        ],
        Kind::ShardMissing => {
            [["shard missing", "is missing shards", "has all its shards again"], ["分片缺失", "缺少分片", "分片已齐全"]]
        }
        Kind::ShardSkew => [
            ["shard skew", "has a lagging shard", "has even shards again"],
            ["分片倾斜", "有分片明显偏慢", "分片已均衡"],
        ],
        Kind::WrongSchedule => [
            ["wrong schedule", "runs at the wrong time", "is on time again"],
            ["时间错位", "在错误的时间运行", "已恢复准时"],
        ],
        Kind::Slowing => {
            [["slowing", "is getting slower", "is no longer getting slower"], ["逐渐变慢", "越来越慢", "已不再变慢"]]
        }
        Kind::BadResult => [
            ["bad result", "succeeded with a bad result", "has a good result again"],
            ["结果异常", "报告成功但结果异常", "结果已恢复正常"],
        ],
        Kind::UpstreamFailed => [
            ["upstream failed", "ran without its upstream", "ran after its upstream again"],
            ["上游未完成", "在上游未成功时运行", "上游已恢复"],
        ],
        Kind::HostSilent => {
            [["host silent", "has gone silent", "is no longer silent"], ["主机失联", "已失联", "已不再失联"]]
        }
        Kind::SourceDown => {
            [["source down", "cannot be read", "can be read again"], ["数据源不可读", "无法读取", "已恢复读取"]]
        }
        Kind::MonitorGap => {
            [["monitor gap", "was not watching", "is watching again"], ["监控中断", "监控曾中断", "已恢复监控"]]
        }
        Kind::DeliveryFailing => [
            ["delivery failing", "is not getting its alerts", "is getting its alerts again"],
            ["通知失败", "收不到告警", "已恢复接收告警"],
        ],
        Kind::StoreDown => [
            ["store down", "cannot write its database", "can write its database again"],
            ["数据库不可用", "无法写入数据库", "已恢复写入数据库"],
        ],
    }
}

pub fn kind_name(kind: Kind, language: Language) -> &'static str {
    kind_phrases(kind)[language as usize][0]
}

/// What an alert means, in a few words.
pub fn headline(alert: &Alert, language: Language) -> String {
    format!("{} {}", alert.subject.name(), kind_phrases(alert.kind())[language as usize][1])
}

/// `is_news` says that the reader has not heard of the alert before.
pub fn headline_for(alert: &Alert, reason: Reason, is_over: bool, is_news: bool, language: Language) -> String {
    let (name, [kind, _, recovery]) = (alert.subject.name(), kind_phrases(alert.kind())[language as usize]);
    let remark = match reason {
        _ if is_over && alert.dismissed => {
            return format!("{name}: {kind}{}", language.pick(" no longer applies", "告警已不再适用"));
        }
        _ if is_over && is_news => return format!("{name}: {kind}{}", language.pick(", now over", "，现已恢复")),
        _ if is_over => return format!("{name} {recovery}"),
        Reason::Reminder => language.pick(" (still open)", "（仍未恢复）"),
        Reason::Worsened => language.pick(" (now critical)", "（已升为严重）"),
        Reason::Escalated => language.pick(" (escalated: nobody has acknowledged it)", "（无人确认，已升级）"),
        Reason::Flapping => {
            language.pick(" (flapping: quiet until steady for an hour)", "（反复出现：稳定一小时前不再通知）")
        }
        Reason::Opened | Reason::Resolved => "",
    };
    headline(alert, language) + remark
}
